package io.railyard.cli.advise;

import io.railyard.transport.util.PeerText;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Figures and tables for a terminal. */
final class Formats {
  private Formats() {}

  static String time(long millis) {
    if (millis < 1000) {
      return millis + " ms";
    }
    return millis < 120_000
        ? decimal(millis / 1e3, " s")
        : millis < 7_200_000 ? decimal(millis / 6e4, " min") : decimal(millis / 3.6e6, " h");
  }

  static String size(long bytes) {
    int unit = Math.min(5, (Long.SIZE - 1 - Long.numberOfLeadingZeros(Math.max(1, bytes))) / 10);
    return unit == 0
        ? bytes + " B"
        : decimal((double) bytes / (1L << (10 * unit)), " " + "KMGTP".charAt(unit - 1) + "iB");
  }

  static String count(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }

  static String percent(double share) {
    return decimal(100 * share, "%");
  }

  static String ratio(long before, long after) {
    return before <= 0 || after <= 0
        ? "-"
        : String.format(Locale.ROOT, "%.2fx", (double) before / after);
  }

  private static String decimal(double value, String unit) {
    return String.format(Locale.ROOT, "%,.1f%s", value, unit);
  }

  /** Lays out a table. The last column is left-aligned text, and the others are right-aligned. */
  static List<String> table(List<List<String>> rows) {
    int last = rows.get(0).size() - 1;
    int[] widths =
        IntStream.range(0, last)
            .map(i -> rows.stream().mapToInt(row -> row.get(i).length()).max().orElseThrow())
            .toArray();
    return rows.stream()
        .map(
            row ->
                IntStream.range(0, last)
                        .mapToObj(i -> " ".repeat(widths[i] + 2 - row.get(i).length()) + row.get(i))
                        .collect(Collectors.joining())
                    + "  "
                    + row.get(last))
        .toList();
  }

  /** Prints lines without control characters, because the names in them come from the logs. */
  static void print(List<String> lines) {
    lines.forEach(line -> System.out.println(PeerText.oneLine(line).stripTrailing()));
  }
}
