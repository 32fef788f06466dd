package io.railyard.spark.conf;

import io.railyard.transport.util.PeerText;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Warnings for configurations that ask for both Railyard's shuffle and another plugin's. */
public final class OtherManagers {
  private static final String MANAGER = "spark.shuffle.manager";
  private static final String OURS = "io.railyard.spark.RailyardShuffleManager";

  private OtherManagers() {}

  /** Returns a warning for each configured SQL engine that needs its own shuffle manager. */
  public static List<String> conflictingEngineWarnings(Map<String, String> conf) {
    String plugins = conf.getOrDefault("spark.plugins", "");
    String extensions = conf.getOrDefault("spark.sql.extensions", "");
    return Stream.of("Comet", "Gluten")
        .filter(engine -> plugins.contains(engine + "Plugin") || extensions.contains(engine))
        .map(
            engine ->
                "%s is configured. It needs its own shuffle manager, so under Railyard's it turns its shuffle off, and may turn itself off"
                    .formatted(engine))
        .toList();
  }

  /**
   * Returns a warning if a backup is configured but has no effect, because the shuffle manager is
   * not Railyard's.
   */
  public static Optional<String> ignoredBackupWarning(Map<String, String> conf) {
    String key = SparkValues.PREFIX + "backup";
    String manager = conf.getOrDefault(MANAGER, "sort").strip();
    return !manager.equals(OURS) && !SparkValues.meansNone(conf.getOrDefault(key, "").strip())
        ? Optional.of(
            "%s is ignored, and no map output is backed up: it needs Railyard's shuffle manager, and %s is %s"
                .formatted(key, MANAGER, PeerText.oneLine(manager)))
        : Optional.empty();
  }
}
