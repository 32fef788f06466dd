package io.railyard.transport.param;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Checked, immutable values for the parameters of a {@link Registry}. */
public final class Settings {
  private final String prefix;
  private final Map<String, String> typed;
  private final List<String> warnings;

  Settings(String prefix, Map<String, String> typed, List<String> warnings) {
    this.prefix = prefix;
    this.typed = Map.copyOf(typed);
    this.warnings = List.copyOf(warnings);
  }

  /** Parses on every call: read a value once, not on a hot path. */
  public <T> T get(Parameter<T> parameter) {
    return parameter.type().parse(typed.getOrDefault(parameter.name(), parameter.defaultText()));
  }

  /** The name under which a user sets this parameter, for messages. */
  public String key(Parameter<?> parameter) {
    return prefix + parameter.name();
  }

  /** These settings with an engine's own default, which yields to what the user set. */
  public Settings withDefault(Parameter<?> parameter, String text) {
    Map<String, String> merged = new HashMap<>(typed);
    merged.putIfAbsent(parameter.name(), text);
    return new Settings(prefix, merged, warnings);
  }

  /** One line for each key that looks like Railyard's and is not. */
  public List<String> warnings() {
    return warnings;
  }
}
