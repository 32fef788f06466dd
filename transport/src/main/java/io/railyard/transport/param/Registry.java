package io.railyard.transport.param;

import static java.util.Objects.requireNonNull;

import io.railyard.transport.util.PeerText;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** An immutable set of parameters. Each layer adds its own to those of the layer below. */
public final class Registry {
  private static final String VARIABLE_PREFIX = "RAILYARD_";

  private final Map<String, Parameter<?>> byName;
  private final Map<String, String> components;
  private final Set<Parameter<?>> live;

  private Registry(
      Map<String, Parameter<?>> byName, Map<String, String> components, Set<Parameter<?>> live) {
    this.byName = byName;
    this.components = components;
    this.live = live;
  }

  public static Registry of(Parameter<?>... parameters) {
    return new Registry(Map.of(), Map.of(), Set.of()).with(parameters);
  }

  public Registry with(Parameter<?>... more) {
    return with("application", more);
  }

  /** Adds the parameters of one component. */
  public Registry with(String component, Parameter<?>... more) {
    Map<String, Parameter<?>> all = new LinkedHashMap<>(byName);
    Map<String, String> allComponents = new HashMap<>(components);
    for (Parameter<?> parameter : more) {
      if (all.put(parameter.name(), parameter) != null) {
        throw new IllegalArgumentException(parameter.name() + " is declared twice");
      }
      allComponents.put(parameter.name(), component);
    }
    return new Registry(all, allComponents, live);
  }

  /** Marks parameters as safe to change while running. */
  public Registry live(Parameter<?>... more) {
    return new Registry(
        byName,
        components,
        Stream.concat(live.stream(), Stream.of(more)).collect(Collectors.toSet()));
  }

  public List<Parameter<?>> parameters() {
    return List.copyOf(byName.values());
  }

  /** The parameter of that name, in any letter case. */
  public Optional<Parameter<?>> find(String name) {
    return Optional.ofNullable(byName.get(name.strip().toLowerCase(Locale.ROOT)));
  }

  public String component(Parameter<?> parameter) {
    return requireNonNull(components.get(parameter.name()), parameter.name());
  }

  public boolean isLive(Parameter<?> parameter) {
    return live.contains(parameter);
  }

  /** The environment variable that sets a parameter. */
  public static String variable(Parameter<?> parameter) {
    return VARIABLE_PREFIX + parameter.name().toUpperCase(Locale.ROOT).replace('.', '_');
  }

  /**
   * Checks every entry whose key starts with {@code prefix}, in any letter case.
   *
   * @throws IllegalArgumentException naming the setting, its value and what is allowed
   */
  public Settings resolve(String prefix, Map<String, String> entries) {
    return resolve(prefix, entries, Map.of());
  }

  /**
   * Like {@link #resolve(String, Map)}, but {@code RAILYARD_*} variables supply the parameters that
   * the entries leave unset. An empty variable counts as unset.
   */
  public Settings resolve(
      String prefix, Map<String, String> entries, Map<String, String> environment) {
    List<String> warnings = new ArrayList<>();
    Map<String, Settings.Given> given =
        read(
            entries,
            parameter -> prefix + parameter.name(),
            key -> key.startsWith(prefix) || mentionsRailyard(key),
            Set.of(),
            warnings);
    Map<String, String> variables = new HashMap<>(environment);
    variables.values().removeIf(String::isBlank);
    given.putAll(
        read(
            variables,
            Registry::variable,
            key -> key.toUpperCase(Locale.ROOT).startsWith(VARIABLE_PREFIX),
            given.keySet(),
            warnings));
    return new Settings(prefix, given, warnings);
  }

  private Map<String, Settings.Given> read(
      Map<String, String> entries,
      Function<Parameter<?>, String> naming,
      Predicate<String> looksLikeOurs,
      Set<String> alreadySet,
      List<String> warnings) {
    Map<String, Parameter<?>> known = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    byName.values().forEach(parameter -> known.put(naming.apply(parameter), parameter));
    Map<String, Settings.Given> given = new HashMap<>();
    for (Map.Entry<String, String> entry : new TreeMap<>(entries).entrySet()) {
      String key = entry.getKey().strip().toLowerCase(Locale.ROOT);
      Parameter<?> parameter = known.get(key);
      if (parameter == null && looksLikeOurs.test(key)) {
        warnings.add(
            "%s is not a Railyard setting and is ignored; the nearest is %s"
                .formatted(PeerText.oneLine(entry.getKey()), nearest(known.keySet(), key)));
      } else if (parameter != null && !alreadySet.contains(parameter.name())) {
        String name = naming.apply(parameter);
        Object value = parameter.type().parse(name, entry.getValue());
        if (lacksUnit(parameter, entry.getValue())) {
          warnings.add(
              "%s is %s bytes, because a size with no unit is bytes; write %2$sm for MiB"
                  .formatted(name, value));
        }
        Settings.Given earlier =
            given.put(parameter.name(), new Settings.Given(entry.getValue(), entry.getKey()));
        if (earlier != null && !parameter.type().parse(earlier.text()).equals(value)) {
          throw new IllegalArgumentException(
              "%s is set twice, to '%s' and to '%s'"
                  .formatted(name, earlier.text(), entry.getValue()));
        }
      }
    }
    return given;
  }

  /** Whether any part of a key except the last is "railyard" or a likely misspelling of it. */
  private static boolean mentionsRailyard(String key) {
    String[] parts = key.split("\\.", -1);
    return Arrays.stream(parts, 0, parts.length - 1)
        .anyMatch(part -> editDistance(part, "railyard") <= 2);
  }

  /** Whether a size that is usually many MiB was given as a small bare number. */
  private static boolean lacksUnit(Parameter<?> parameter, String text) {
    return text.strip().matches("[1-9]\\d{0,3}")
        && parameter.type().parse(text) instanceof Long
        && parameter.defaultText().matches("0|\\d+[mgt]");
  }

  private static String nearest(Set<String> known, String key) {
    return known.stream()
        .min(Comparator.comparingInt(name -> editDistance(name.toLowerCase(Locale.ROOT), key)))
        .orElse("none");
  }

  private static int editDistance(String a, String b) {
    int[] row = IntStream.rangeClosed(0, b.length()).toArray();
    for (int i = 1; i <= a.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j <= b.length(); j++) {
        int replace = diagonal + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[b.length()];
  }
}
