package io.railyard.spark.conf;

import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.PeerText;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** The line that the driver logs about Railyard at start-up. */
public final class StartupMessage {
  private StartupMessage() {}

  /** Builds the line. {@code whyOff}, if present, is worded to follow "because". */
  public static String of(Map<String, String> conf, Settings typed, Optional<String> whyOff) {
    List<String> changed = changed(conf, typed);
    return PeerText.oneLine(
        "Railyard %s is %s. %s"
            .formatted(
                Objects.requireNonNullElse(
                    StartupMessage.class.getPackage().getImplementationVersion(), "(unpackaged)"),
                whyOff.map(why -> "off, because " + why).orElse("on"),
                changed.isEmpty()
                    ? "Its settings are the defaults."
                    : "Settings that differ from the defaults: " + String.join(", ", changed)));
  }

  /**
   * Lists the settings that differ from their defaults. Some defaults depend on Spark's settings,
   * so they are computed from the same configuration with Railyard's keys removed.
   */
  private static List<String> changed(Map<String, String> conf, Settings typed) {
    Map<String, String> sparksOwn = new HashMap<>(conf);
    sparksOwn
        .keySet()
        .removeIf(key -> key.strip().toLowerCase(Locale.ROOT).startsWith(SparkValues.PREFIX));
    SparkValues plain = new SparkValues(sparksOwn, Map.of());
    Settings defaults = plain.effective(typed.get(ShuffleParameters.STORE));
    return SparkValues.REGISTRY.parameters().stream()
        .filter(each -> !typed.source(each).equals(plain.typed().source(each)))
        .filter(each -> !typed.get(each).equals(defaults.get(each)))
        .map(each -> each.name() + "=" + typed.text(each))
        .toList();
  }
}
