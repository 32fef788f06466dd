package io.railyard.transport.param;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Checked, immutable values for the parameters of a {@link Registry}. */
public final class Settings {
  private static final String DEFAULT = "default";

  /** A value as it was typed, and where. */
  record Given(String text, String source) {}

  private final String prefix;
  private final Map<String, Given> given;
  private final List<String> warnings;

  Settings(String prefix, Map<String, Given> given, List<String> warnings) {
    this.prefix = prefix;
    this.given = Map.copyOf(given);
    this.warnings = List.copyOf(warnings);
  }

  /** Parses on every call: read a value once, not on a hot path. */
  public <T> T get(Parameter<T> parameter) {
    return parameter.type().parse(text(parameter));
  }

  /** The value as a user would type it. */
  public String text(Parameter<?> parameter) {
    Given value = given.get(parameter.name());
    return value == null ? parameter.defaultText() : value.text().strip();
  }

  /** Where the value came from: its key as it was typed, its variable, or {@code default}. */
  public String source(Parameter<?> parameter) {
    Given value = given.get(parameter.name());
    return value == null ? DEFAULT : value.source();
  }

  /** The name under which a user sets this parameter, for messages. */
  public String key(Parameter<?> parameter) {
    return prefix + parameter.name();
  }

  /**
   * These settings with an engine's own default, which applies only if the parameter has no value
   * yet.
   */
  public Settings withDefault(Parameter<?> parameter, String text) {
    return withDefault(parameter, text, DEFAULT);
  }

  /** Like {@link #withDefault(Parameter, String)}, with the source to report for the default. */
  public Settings withDefault(Parameter<?> parameter, String text, String source) {
    return given.containsKey(parameter.name()) ? this : put(parameter, new Given(text, source));
  }

  /**
   * These settings with one value replaced.
   *
   * @throws IllegalArgumentException naming the setting, the value and what is allowed
   */
  public Settings with(Parameter<?> parameter, String text, String source) {
    var unused = parameter.type().parse(key(parameter), text);
    return put(parameter, new Given(text, source));
  }

  private Settings put(Parameter<?> parameter, Given value) {
    Map<String, Given> merged = new HashMap<>(given);
    merged.put(parameter.name(), value);
    return new Settings(prefix, merged, warnings);
  }

  /**
   * One line for each unknown key or variable that looks like a Railyard setting, and for each size
   * that seems to lack its unit.
   */
  public List<String> warnings() {
    return warnings;
  }
}
