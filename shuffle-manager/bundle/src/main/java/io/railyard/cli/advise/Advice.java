package io.railyard.cli.advise;

import io.railyard.cli.advise.TaskTotals.Metric;
import java.util.ArrayList;
import java.util.List;

/** What {@code advise} says of one application. It is also the command's JSON. */
record Advice(
    String id,
    String name,
    String log,
    String sparkVersion,
    long millis,
    Figures totals,
    List<Shuffle> shuffles,
    List<String> caveats,
    Verdict verdict) {

  /** {@code blocks} counts fetched blocks, and {@code typicalBlockBytes} is their mean size. */
  record Figures(
      long taskMillis,
      long blocks,
      long bytes,
      long typicalBlockBytes,
      double writingShare,
      double fetchingShare,
      double sortingShare,
      long rerunMaps,
      long rerunMillis) {
    static Figures of(TaskTotals totals) {
      return new Figures(
          totals.rounded(Metric.TASK_MILLIS),
          totals.rounded(Metric.BLOCKS),
          totals.rounded(Metric.BYTES_WRITTEN),
          Math.round(totals.get(Metric.BYTES_READ) / Math.max(1, totals.get(Metric.BLOCKS))),
          totals.share(Metric.WRITE_MILLIS),
          totals.share(Metric.FETCH_MILLIS),
          totals.share(Metric.SORT_MILLIS),
          totals.rounded(Metric.RERUN_MAPS),
          totals.rounded(Metric.RERUN_MILLIS));
    }

    List<String> row(String title) {
      return List.of(
          Formats.count(blocks),
          Formats.size(bytes),
          Formats.size(typicalBlockBytes),
          Formats.percent(writingShare),
          Formats.percent(fetchingShare),
          Formats.percent(sortingShare),
          rerunMaps == 0 ? "none" : Formats.count(rerunMaps) + ", " + Formats.time(rerunMillis),
          title);
    }
  }

  /** A shuffle, identified by the stage that wrote it. */
  record Shuffle(int stage, String name, Figures figures) {}

  static Advice of(Application application) {
    return new Advice(
        application.id,
        application.name,
        application.log.path().toString(),
        application.sparkVersion,
        application.millis(),
        Figures.of(application.total),
        application.shuffles.costliest().stream()
            .map(each -> new Shuffle(each.stage, each.name, Figures.of(each.totals)))
            .toList(),
        application.caveats(),
        Verdict.of(application));
  }

  List<String> lines() {
    List<String> lines = new ArrayList<>();
    lines.add(
        "%s (%s, Spark %s) ran for %s, with %s of task time."
            .formatted(
                name, id, sparkVersion, Formats.time(millis), Formats.time(totals.taskMillis())));
    lines.addAll(caveats);
    if (!shuffles.isEmpty()) {
      List<List<String>> rows = new ArrayList<>();
      rows.add(
          List.of(
              "Blocks",
              "Bytes",
              "Typical block",
              "Writing",
              "Fetching",
              "Sorting",
              "Maps run again",
              ""));
      rows.add(totals.row("the whole application"));
      shuffles.forEach(
          each -> rows.add(each.figures().row("from stage " + each.stage() + ": " + each.name())));
      lines.addAll(Formats.table(rows));
    }
    lines.add("Verdict: " + verdict.text());
    verdict
        .settings()
        .forEach(each -> lines.add("  Try " + each.setting() + ": " + each.why() + "."));
    return lines;
  }
}
