package io.railyard.cli.common;

import io.railyard.spark.conf.SparkValues;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.PeerText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A Spark configuration, and the values that an executor on this host would take from it. */
public final class Conf {
  private final Map<String, String> entries = new HashMap<>();
  private final Map<String, String> origins;
  private final @Nullable SparkInstall spark;
  private final List<String> warnings = new ArrayList<>();
  private final Settings settings;
  private final Optional<String> whyOff;

  /** {@code origins} has the file or option of each key. */
  Conf(Map<String, String> typed, Map<String, String> origins, @Nullable SparkInstall spark) {
    this.origins = origins;
    this.spark = spark;
    new TreeMap<>(typed)
        .forEach(
            (key, value) -> {
              if (key.startsWith("spark.")) {
                entries.put(key, value);
              } else {
                warnings.add(
                    "%s (%s) is ignored, as spark-submit ignores every key that does not start with 'spark.'"
                        .formatted(key.replaceAll("[^ -~]", "?"), origins.get(key)));
              }
            });
    SparkValues values = new SparkValues(entries, System.getenv());
    warnings.addAll(values.notices());
    whyOff = values.whyOff();
    settings = values.effective(values.store());
  }

  public Settings settings() {
    return settings;
  }

  /** Why Railyard would leave shuffles to Spark even when it is the configured shuffle manager. */
  public Optional<String> whyOff() {
    return whyOff;
  }

  /** The file, option, variable or rule that gave a parameter its value. */
  public String source(Parameter<?> parameter) {
    String source = settings.source(parameter);
    return source.strip().equalsIgnoreCase(settings.key(parameter))
        ? origins.getOrDefault(source, source)
        : source;
  }

  public Map<String, String> entries() {
    return entries;
  }

  public @Nullable SparkInstall spark() {
    return spark;
  }

  public List<String> warnings() {
    return warnings;
  }

  public void printWarnings() {
    warnings.forEach(warning -> System.err.println("warning: " + PeerText.oneLine(warning)));
  }
}
