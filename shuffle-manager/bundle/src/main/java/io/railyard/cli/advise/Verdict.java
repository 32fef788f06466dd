package io.railyard.cli.advise;

import static java.util.Objects.requireNonNull;

import io.railyard.cli.advise.TaskTotals.Metric;
import io.railyard.spark.conf.SparkValues;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Whether Railyard would help an application.
 *
 * @param lowPercent the low end of the saving, as a percentage of task time; both ends are null if
 *     there is no estimate
 * @param savedMillis the likeliest saving, including the map reruns that a backup would avoid
 */
record Verdict(
    String text,
    boolean littleToGain,
    @Nullable Integer lowPercent,
    @Nullable Integer highPercent,
    long savedMillis,
    List<Setting> settings) {

  record Setting(String setting, String why) {}

  private static final Set<String> STOCK =
      Set.of("sort", "tungsten-sort", "org.apache.spark.shuffle.sort.SortShuffleManager");
  private static final double MIN_SORT_SHARE = 0.02;
  private static final double MIN_RERUN_SHARE = 0.01;

  static Verdict of(Application application) {
    TaskTotals total = application.total;
    Optional<String> whyNoEstimate = whyNoEstimate(application);
    if (whyNoEstimate.isPresent()) {
      return new Verdict(whyNoEstimate.get(), false, null, null, 0, List.of());
    }
    if (total.get(Metric.BYTES_WRITTEN) + total.get(Metric.BYTES_READ) == 0) {
      return new Verdict("Nothing to gain: no task shuffled.", true, 0, 0, 0, List.of());
    }
    Estimate gain = Estimate.of(total);
    double hundredth = total.get(Metric.TASK_MILLIS) / 100;
    long likely = Math.round(gain.likely() * hundredth);
    return new Verdict(
        gain.isLittle()
            ? "Little to gain from the shuffle alone: its tasks spend their time elsewhere."
            : "Railyard should save %s of the task time, most likely about %s."
                .formatted(range(gain.low(), gain.high()), Formats.time(likely)),
        gain.isLittle(),
        gain.low(),
        gain.high(),
        likely + total.rounded(Metric.RERUN_MILLIS),
        settings(application));
  }

  /** The gain in short form, for the ranking table. */
  String gain() {
    if (lowPercent == null) {
      return "no estimate";
    }
    return littleToGain ? "little" : range(lowPercent, requireNonNull(highPercent));
  }

  private static String range(int low, int high) {
    return (low > 0 ? low + "% to " : "up to ") + high + "%";
  }

  private static Optional<String> whyNoEstimate(Application application) {
    if (application.total.get(Metric.RAILYARD_BYTES) > 0) {
      return Optional.of(
          "It ran with Railyard. To see what that gained, use --compare with a stock run's log.");
    }
    String manager = application.conf.getOrDefault("spark.shuffle.manager", "sort").strip();
    if (!STOCK.contains(manager) && !manager.startsWith("io.railyard.")) {
      return Optional.of("No estimate: it ran with " + manager + ", and not on stock Spark.");
    }
    Map<String, String> sparksOwn = new HashMap<>(application.conf);
    sparksOwn
        .entrySet()
        .removeIf(entry -> entry.getValue() == null || entry.getKey().matches("(?i).*railyard.*"));
    return new SparkValues(sparksOwn, Map.of())
        .whyOff()
        .map(why -> "No estimate: Railyard would be off, because " + why + ".");
  }

  private static List<Setting> settings(Application application) {
    TaskTotals total = application.total;
    List<Setting> settings = new ArrayList<>();
    if (total.share(Metric.SORT_MILLIS) >= MIN_SORT_SHARE) {
      settings.add(
          new Setting(
              "spark.sql.extensions=io.railyard.spark.RailyardExtensions",
              "SQL's sorts take at least %s of the task time%s"
                  .formatted(
                      Formats.percent(total.share(Metric.SORT_MILLIS)),
                      application.sparkVersion.startsWith("3.") ? "; it needs Scala 2.13" : "")));
    }
    String backup = SparkValues.PREFIX + "backup=URI";
    if (total.share(Metric.RERUN_MILLIS) >= MIN_RERUN_SHARE) {
      settings.add(
          new Setting(
              backup,
              "lost map outputs cost %s of the task time"
                  .formatted(Formats.percent(total.share(Metric.RERUN_MILLIS)))));
    } else if (isOn(application, "spark.dynamicAllocation.enabled")
        && !isOn(application, "spark.shuffle.service.enabled")) {
      settings.add(new Setting(backup, "idle executors that hold map outputs could then leave"));
    }
    return settings;
  }

  private static boolean isOn(Application application, String key) {
    return String.valueOf(application.conf.get(key)).strip().equalsIgnoreCase("true");
  }
}
