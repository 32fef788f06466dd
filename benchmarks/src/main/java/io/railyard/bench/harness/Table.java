package io.railyard.bench.harness;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Results, as aligned Markdown. */
public final class Table {
  private static final String ABSENT = "-";

  private final List<List<String>> rows = new ArrayList<>();

  public Table(String... headings) {
    add(headings);
  }

  public void add(String... cells) {
    rows.add(List.of(cells));
  }

  public void print() {
    int[] widths = new int[rows.get(0).size()];
    Arrays.setAll(widths, i -> rows.stream().mapToInt(row -> row.get(i).length()).max().orElse(0));
    List<List<String>> lines = new ArrayList<>(rows);
    lines.add(1, Arrays.stream(widths).mapToObj("-"::repeat).toList());
    System.out.println();
    for (List<String> line : lines) {
      System.out.println(
          IntStream.range(0, widths.length)
              .mapToObj(i -> line.get(i) + " ".repeat(widths[i] - line.get(i).length()))
              .collect(Collectors.joining(" | ", "| ", " |")));
    }
  }

  public static String seconds(double seconds) {
    return Double.isNaN(seconds) ? ABSENT : String.format(Locale.ROOT, "%.2f s", seconds);
  }

  public static String ratio(double ratio) {
    return Double.isNaN(ratio) ? ABSENT : String.format(Locale.ROOT, "%.2fx", ratio);
  }

  public static String percent(double share) {
    return Double.isNaN(share) ? ABSENT : String.format(Locale.ROOT, "%.0f%%", 100 * share);
  }

  public static String rate(double bytesPerSecond) {
    return Double.isNaN(bytesPerSecond)
        ? ABSENT
        : String.format(Locale.ROOT, "%,.0f MB/s", bytesPerSecond / 1e6);
  }

  public static String megabytes(long bytes) {
    return String.format(Locale.ROOT, "%,.1f MB", bytes / 1e6);
  }

  public static String size(int bytes) {
    return bytes % (1 << 20) != 0 ? (bytes >> 10) + " KiB" : (bytes >> 20) + " MiB";
  }
}
