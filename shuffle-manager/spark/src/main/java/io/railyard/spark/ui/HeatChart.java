package io.railyard.spark.ui;

import io.railyard.spark.metrics.HeatMap;
import io.railyard.spark.metrics.Summary;
import java.util.Collections;
import java.util.IntSummaryStatistics;
import java.util.stream.IntStream;

/** Draws a {@link HeatMap} as SVG, at one size whatever the number of executors. */
final class HeatChart {
  private static final int MARGIN = 64;
  private static final int SIZE = 448;
  private static final int MAX_LABELS = 8;

  private final HeatMap heat;
  private final int first;
  private final int side;
  private final long most;

  private HeatChart(HeatMap heat) {
    this.heat = heat;
    IntSummaryStatistics ids =
        heat.cells().keySet().stream()
            .flatMapToInt(cell -> IntStream.of(cell.reader(), cell.owner()))
            .summaryStatistics();
    first = ids.getMin();
    side = (ids.getMax() - first) / heat.groupSize() + 1;
    most = Collections.max(heat.cells().values());
  }

  static Html draw(HeatMap heat) {
    return heat.cells().isEmpty()
        ? Html.of("<p>No lane has carried a block between two executors.</p>")
        : new HeatChart(heat).svg();
  }

  private Html svg() {
    int every = (side + MAX_LABELS - 1) / MAX_LABELS;
    return Html.of(
        """
        <svg id="railyard-heat" viewBox="0 0 %1$s %1$s" width="%1$s" fill="currentColor" font-size="12">
        <text x="%2$s" y="24" text-anchor="middle">Owner</text>
        <text transform="translate(14 %2$s) rotate(-90)" text-anchor="middle">Reader</text>
        %3$s<g fill="#1f6fb2" shape-rendering="crispEdges">%4$s</g></svg>
        <p>The darkest cell is %5$s. %6$s</p>
        """,
        MARGIN + SIZE,
        MARGIN + SIZE / 2,
        Html.join(IntStream.iterate(0, i -> i < side, i -> i + every).mapToObj(this::labels)),
        Html.join(
            heat.cells().entrySet().stream().map(entry -> cell(entry.getKey(), entry.getValue()))),
        Summary.size(most),
        heat.groupSize() == 1 ? "" : "Each row and column is " + heat.groupSize() + " executors.");
  }

  private Html labels(int index) {
    return Html.of(
        """
        <text x="%1$s" y="%2$s" text-anchor="middle">%3$s</text>
        <text x="%2$s" y="%1$s" text-anchor="end" dominant-baseline="middle">%3$s</text>
        """,
        (edge(index) + edge(index + 1)) / 2, MARGIN - 8, first + index * heat.groupSize());
  }

  private Html cell(HeatMap.Cell cell, long bytes) {
    int row = (cell.reader() - first) / heat.groupSize();
    int column = (cell.owner() - first) / heat.groupSize();
    return Html.of(
        """
        <rect x="%s" y="%s" width="%s" height="%s" opacity="%s"><title>%s read %s from %s</title></rect>
        """,
        edge(column),
        edge(row),
        edge(column + 1) - edge(column),
        edge(row + 1) - edge(row),
        Math.round(8 + 92.0 * bytes / most) / 100.0,
        ids(cell.reader()),
        Summary.size(bytes),
        ids(cell.owner()));
  }

  private int edge(int index) {
    return MARGIN + index * SIZE / side;
  }

  private String ids(int from) {
    return heat.groupSize() == 1 ? "" + from : from + "–" + (from + heat.groupSize() - 1);
  }
}
