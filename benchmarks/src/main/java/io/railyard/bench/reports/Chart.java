package io.railyard.bench.reports;

import io.railyard.bench.harness.Comparison;
import io.railyard.bench.harness.Side;
import io.railyard.bench.harness.Table;
import java.util.List;

/** Draws the whole jobs' ratios as an SVG bar chart. */
public final class Chart {
  private static final int WIDTH = 820;
  private static final int LEFT = 290;
  private static final int PLOT = 470;
  private static final int TOP = 76;
  private static final int ROW = 42;
  private static final int BAR = 15;

  private record Series(String legend, Side theirs, Side ours, String colour) {}

  private static final List<Series> SERIES =
      List.of(
          new Series("Default lanes, against stock defaults", Side.STOCK, Side.RAILYARD, "#1f6fb2"),
          new Series(
              "lanes=tcp, against readHostLocalDisk=false", Side.NETWORK, Side.TCP, "#e08a1e"));

  private final StringBuilder svg = new StringBuilder();

  private Chart() {}

  public static String draw(List<Comparison> jobs) {
    return new Chart().plot(jobs);
  }

  private String plot(List<Comparison> jobs) {
    double most =
        jobs.stream()
            .flatMap(job -> SERIES.stream().map(each -> job.ratio(each.theirs(), each.ours())))
            .filter(Double::isFinite)
            .reduce(1.0, Math::max);
    double unit = PLOT / most;
    int bottom = TOP + ROW * jobs.size();
    svg.append(
        "<svg xmlns='http://www.w3.org/2000/svg' width='%s' height='%s' font-family='sans-serif' font-size='13'>\n"
            .formatted(WIDTH, bottom + 24));
    box(0, 0, WIDTH, bottom + 24, "white");
    text(12, 24, "start", "Times as fast as stock Spark, whole jobs");
    box(LEFT + unit, TOP - 6, 1, bottom - TOP + 6, "#999");
    text(LEFT + unit, bottom + 15, "middle", "stock Spark");
    for (int s = 0; s < SERIES.size(); s++) {
      Series series = SERIES.get(s);
      box(LEFT, 32 + 18 * s, 12, 12, series.colour());
      text(LEFT + 18, 43 + 18 * s, "start", series.legend());
      for (int row = 0; row < jobs.size(); row++) {
        double ratio = jobs.get(row).ratio(series.theirs(), series.ours());
        if (Double.isFinite(ratio)) {
          int y = TOP + ROW * row + (BAR + 1) * s;
          box(LEFT, y, ratio * unit, BAR, series.colour());
          text(LEFT + Math.max(1, ratio) * unit + 6, y + 12, "start", Table.ratio(ratio));
        }
      }
    }
    for (int row = 0; row < jobs.size(); row++) {
      text(LEFT - 10, TOP + ROW * row + 20, "end", jobs.get(row).job());
    }
    return svg.append("</svg>\n").toString();
  }

  private void box(double x, int y, double width, int height, String colour) {
    svg.append(
        "<rect x='%s' y='%s' width='%s' height='%s' fill='%s'/>\n"
            .formatted(Math.round(x), y, Math.round(width), height, colour));
  }

  private void text(double x, int y, String anchor, String text) {
    svg.append(
        "<text x='%s' y='%s' text-anchor='%s'>%s</text>\n"
            .formatted(Math.round(x), y, anchor, text));
  }
}
