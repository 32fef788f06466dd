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

/** What the driver says of Railyard as it starts. */
public final class StartupMessage {
  private StartupMessage() {}

  /** {@code whyOff} completes "because". */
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

  /** Some defaults follow Spark's settings, so they are worked out again without Railyard's. */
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
