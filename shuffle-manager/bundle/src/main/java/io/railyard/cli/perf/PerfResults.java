package io.railyard.cli.perf;

import io.railyard.transport.param.ValueType;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a {@code perf} client found. It is also the command's JSON.
 *
 * @param chosen the lane that a shuffle between the two would use, or null if none reaches
 * @param passedOver the reason for each lane that does not reach the server
 */
public record PerfResults(
    @Nullable String chosen, List<Row> rows, Map<String, String> passedOver, List<Gap> gaps) {
  record Row(
      String lane,
      String memory,
      int connections,
      int bytes,
      double medianMicros,
      double p99Micros,
      double megabytesPerSecond) {}

  /** A measurement that could not be made, on a lane that reaches the server. */
  public record Gap(String lane, String memory, String why) {}

  static String heading() {
    return "%-9s %-8s %11s %8s %12s %12s %14s"
        .formatted("Lane", "Memory", "Connections", "Size", "Median", "99th", "Bandwidth");
  }

  static String line(Row row) {
    return String.format(
        Locale.ROOT,
        "%-9s %-8s %11s %8s %,9.1f us %,9.1f us %,9.1f MB/s",
        row.lane(),
        row.memory(),
        row.connections() == 0 ? "-" : row.connections(),
        ValueType.formatSize(row.bytes()),
        row.medianMicros(),
        row.p99Micros(),
        row.megabytesPerSecond());
  }

  List<String> conclusions() {
    List<String> lines =
        new ArrayList<>(
            List.of(
                "",
                chosen == null
                    ? "No lane reaches the server."
                    : "A shuffle between the two would use " + chosen + "."));
    rows.stream()
        .map(Row::lane)
        .distinct()
        .filter(lane -> !lane.equals(chosen))
        .forEach(lane -> lines.add("Passed over " + lane + ": " + chosen + " is preferred"));
    passedOver.forEach((lane, why) -> lines.add("Passed over " + lane + ": " + why));
    gaps.forEach(
        gap ->
            lines.add(
                "Not measured, %s with %s memory: %s"
                    .formatted(gap.lane(), gap.memory(), gap.why())));
    return lines;
  }
}
