package io.railyard.transport.param;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** An immutable set of parameters. Each layer adds its own to those of the layer below. */
public final class Registry {
  private final Map<String, Parameter<?>> byName = new LinkedHashMap<>();

  private Registry(List<Parameter<?>> parameters) {
    for (Parameter<?> parameter : parameters) {
      if (byName.put(parameter.name(), parameter) != null) {
        throw new IllegalArgumentException(parameter.name() + " is declared twice");
      }
    }
  }

  public static Registry of(Parameter<?>... parameters) {
    return new Registry(List.of(parameters));
  }

  public Registry with(Parameter<?>... more) {
    return new Registry(Stream.concat(parameters().stream(), Stream.of(more)).toList());
  }

  public List<Parameter<?>> parameters() {
    return List.copyOf(byName.values());
  }

  /**
   * Checks every entry whose key starts with {@code prefix}, in any letter case.
   *
   * @throws IllegalArgumentException naming the setting, its value and what is allowed
   */
  public Settings resolve(String prefix, Map<String, String> entries) {
    Map<String, String> typed = new HashMap<>();
    List<String> warnings = new ArrayList<>();
    for (Map.Entry<String, String> entry : new TreeMap<>(entries).entrySet()) {
      String key = entry.getKey().strip().toLowerCase(Locale.ROOT);
      Parameter<?> parameter =
          key.startsWith(prefix) ? byName.get(key.substring(prefix.length())) : null;
      if (parameter != null) {
        Object value = parse(key, parameter, entry.getValue());
        String earlier = typed.put(parameter.name(), entry.getValue());
        if (earlier != null && !parameter.type().parse(earlier).equals(value)) {
          throw new IllegalArgumentException(
              "%s is set twice, to '%s' and to '%s'".formatted(key, earlier, entry.getValue()));
        }
      } else if (key.startsWith(prefix) || key.contains(".railyard.")) {
        warnings.add(
            "%s is not a Railyard setting and is ignored; the nearest is %s"
                .formatted(entry.getKey(), nearest(prefix, key)));
      }
    }
    return new Settings(prefix, typed, warnings);
  }

  private static Object parse(String key, Parameter<?> parameter, String text) {
    try {
      return parameter.type().parse(text);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "%s cannot be '%s': %s".formatted(key, text, e.getMessage()), e);
    }
  }

  private String nearest(String prefix, String key) {
    return byName.keySet().stream()
        .map(name -> prefix + name)
        .min(Comparator.comparingInt(known -> editDistance(known, key)))
        .orElse(prefix);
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
