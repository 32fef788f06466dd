package io.railyard.bench;

import io.railyard.rig.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The runs of one job on both sides. Every answer must equal the first. */
final class Comparison {
  private final List<Double> stock = new ArrayList<>();
  private final List<Double> railyard = new ArrayList<>();
  private final String job;
  private @Nullable Object answer;
  private Map<String, Long> lanes = Map.of();

  Comparison(String job) {
    this.job = job;
  }

  /** Checks a run's answer without counting its time. */
  void check(Outcome<?> outcome) {
    if (answer == null) {
      answer = outcome.value();
    } else if (!answer.equals(outcome.value())) {
      throw new IllegalStateException(
          "the answers of " + job + " differ: " + answer + " and " + outcome.value());
    }
  }

  void addStock(Outcome<?> outcome) {
    check(outcome);
    stock.add(seconds(outcome));
  }

  void addRailyard(Outcome<?> outcome) {
    check(outcome);
    railyard.add(seconds(outcome));
    lanes = outcome.bytesByLane();
  }

  double stockSeconds() {
    return median(stock);
  }

  double railyardSeconds() {
    return median(railyard);
  }

  double ratio() {
    return stockSeconds() / railyardSeconds();
  }

  /** The bytes of Railyard's last run. */
  String lanes() {
    return lanes.entrySet().stream()
        .map(lane -> String.format(Locale.ROOT, "%s %.1f MB", lane.getKey(), lane.getValue() / 1e6))
        .collect(Collectors.joining(", "));
  }

  static double seconds(Outcome<?> outcome) {
    return outcome.time().toNanos() / 1e9;
  }

  static double median(List<Double> values) {
    List<Double> sorted = values.stream().sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }
}
