package io.railyard.cli.advise;

import io.railyard.cli.advise.TaskTotals.Metric;
import io.railyard.cli.eventlog.EventLog;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Two runs of one job, side by side. It is also the JSON of {@code advise --compare}. */
record Comparison(
    Cost stock, Cost railyard, List<Row> stages, List<String> caveats, String verdict) {
  /** A limit for each run, because all stages of both runs are kept in memory. */
  static final int MAX_STAGES = 100_000;

  private static final int SHOWN = 20;

  /** One run of a job can differ from the next by this much. */
  private static final double NOISE = 0.05;

  record Cost(long millis, long taskMillis, long shuffledBytes) {
    static Cost of(long millis, TaskTotals totals) {
      return new Cost(
          millis, totals.rounded(Metric.TASK_MILLIS), totals.rounded(Metric.BYTES_WRITTEN));
    }
  }

  /** A pair of stages. If only one run has the stage, the other run's id and cost are null. */
  record Row(
      String name,
      @Nullable Integer stockId,
      @Nullable Integer railyardId,
      @Nullable Cost stock,
      @Nullable Cost railyard) {
    long maxTaskMillis() {
      return Math.max(
          stock == null ? 0 : stock.taskMillis(), railyard == null ? 0 : railyard.taskMillis());
    }
  }

  /** All the attempts of a stage. */
  private static final class Stage {
    final int id;
    final String callSite;
    final String name;
    final TaskTotals totals = new TaskTotals();
    long millis;

    Stage(StageAttempt first) {
      id = first.id;
      callSite = first.callSite;
      name = first.name;
    }

    List<Object> exactKey() {
      return List.of(
          callSite,
          totals.rounded(Metric.INPUT_RECORDS),
          totals.rounded(Metric.RECORDS_READ),
          totals.rounded(Metric.RECORDS_WRITTEN));
    }

    List<Object> looseKey() {
      return List.of(
          callSite,
          totals.rounded(Metric.INPUT_RECORDS),
          totals.get(Metric.RECORDS_READ) > 0,
          totals.get(Metric.RECORDS_WRITTEN) > 0);
    }

    Cost cost() {
      return Cost.of(millis, totals);
    }
  }

  private record Run(Application application, Set<Stage> stages) {
    static Run of(EventLog log) {
      Map<Integer, Stage> byId = new TreeMap<>();
      try {
        Application application =
            new Application(
                log,
                attempt -> {
                  Stage stage = byId.computeIfAbsent(attempt.id, id -> new Stage(attempt));
                  stage.totals.add(attempt.totals);
                  stage.millis += attempt.submitted == 0 ? 0 : attempt.ended - attempt.submitted;
                  if (byId.size() > MAX_STAGES) {
                    throw new IllegalArgumentException(
                        log.path()
                            + ": --compare takes at most "
                            + Formats.count(MAX_STAGES)
                            + " stages");
                  }
                });
        return new Run(application, new LinkedHashSet<>(byId.values()));
      } catch (IOException e) {
        throw new IllegalArgumentException(log.path() + ": " + e.getMessage(), e);
      }
    }

    Cost cost() {
      return Cost.of(application.millis(), application.total);
    }

    boolean usedRailyard() {
      return application.total.get(Metric.RAILYARD_BYTES) > 0;
    }
  }

  /** Throws {@link IllegalArgumentException} for a log that cannot be read. */
  static Comparison of(EventLog stockLog, EventLog railyardLog) {
    Run stock = Run.of(stockLog);
    Run railyard = Run.of(railyardLog);
    if (stock.usedRailyard() && !railyard.usedRailyard()) {
      throw new IllegalArgumentException(
          "the logs are the wrong way round: the stock run's comes first");
    }
    // Stages that run at the same time are numbered differently from run to run.
    List<Row> rows = new ArrayList<>();
    match(stock.stages(), railyard.stages(), Stage::exactKey, rows);
    match(stock.stages(), railyard.stages(), Stage::looseKey, rows);
    match(stock.stages(), railyard.stages(), stage -> stage.callSite, rows);
    rows.sort(Comparator.comparing(Row::stockId, Comparator.nullsLast(Comparator.naturalOrder())));
    stock.stages().forEach(left -> rows.add(new Row(left.name, left.id, null, left.cost(), null)));
    railyard
        .stages()
        .forEach(left -> rows.add(new Row(left.name, null, left.id, null, left.cost())));
    return new Comparison(
        stock.cost(), railyard.cost(), rows, caveats(stock, railyard), verdict(stock, railyard));
  }

  /**
   * Pairs stages that have equal keys, in order. Each pair leaves the two sets and becomes a row.
   */
  private static void match(
      Set<Stage> stock, Set<Stage> railyard, Function<Stage, Object> key, List<Row> rows) {
    Map<Object, Queue<Stage>> railyardByKey = new HashMap<>();
    railyard.forEach(
        stage ->
            railyardByKey
                .computeIfAbsent(key.apply(stage), unused -> new ArrayDeque<>(1))
                .add(stage));
    for (Stage stage : List.copyOf(stock)) {
      Queue<Stage> candidates = railyardByKey.get(key.apply(stage));
      Stage partner = candidates == null ? null : candidates.poll();
      if (partner != null) {
        stock.remove(stage);
        railyard.remove(partner);
        rows.add(new Row(stage.name, stage.id, partner.id, stage.cost(), partner.cost()));
      }
    }
  }

  private static List<String> caveats(Run stock, Run railyard) {
    List<String> lines = new ArrayList<>();
    stock.application().caveats().forEach(line -> lines.add("Stock: " + line));
    railyard.application().caveats().forEach(line -> lines.add("Railyard: " + line));
    if (stock.usedRailyard()) {
      lines.add("The first run used Railyard too.");
    }
    if (!stock.stages().isEmpty() || !railyard.stages().isEmpty()) {
      lines.add(
          "Stages that ran only on stock: %d; only with Railyard: %d."
              .formatted(stock.stages().size(), railyard.stages().size()));
    }
    long before = stock.application().total.rounded(Metric.INPUT_RECORDS);
    long after = railyard.application().total.rounded(Metric.INPUT_RECORDS);
    if (Math.abs(before - after) > before / 100) {
      lines.add(
          "The runs read %s and %s input records, so they may not be the same job."
              .formatted(Formats.count(before), Formats.count(after)));
    }
    return lines;
  }

  private static String verdict(Run stock, Run railyard) {
    if (!railyard.usedRailyard()) {
      return "Railyard carried no block in the second run. Its driver's log says whether it was"
          + " on.";
    }
    double gain =
        1 - (double) railyard.cost().taskMillis() / Math.max(1, stock.cost().taskMillis());
    return "With Railyard the tasks took %s %s time%s."
        .formatted(
            Formats.percent(Math.abs(gain)),
            gain < 0 ? "more" : "less",
            Math.abs(gain) < NOISE ? ", which two runs of the same can differ by" : "");
  }

  List<String> lines() {
    List<List<String>> table = new ArrayList<>();
    table.add(
        List.of(
            "Time",
            "Railyard",
            "Ratio",
            "Task time",
            "Railyard",
            "Ratio",
            "Shuffled",
            "Railyard",
            "Ratio",
            ""));
    table.add(cells(stock, railyard, "the whole application"));
    Set<Row> costliest =
        Set.copyOf(
            stages.stream()
                .sorted(Comparator.comparingLong(Row::maxTaskMillis).reversed())
                .limit(SHOWN)
                .toList());
    stages.stream()
        .filter(costliest::contains)
        .forEach(
            row ->
                table.add(
                    cells(
                        row.stock(),
                        row.railyard(),
                        "stage %s/%s: %s"
                            .formatted(
                                idOrDash(row.stockId()), idOrDash(row.railyardId()), row.name()))));
    List<String> lines = new ArrayList<>(Formats.table(table));
    if (stages.size() > SHOWN) {
      lines.add(
          "These are the %d costliest of %d stages; --json has all."
              .formatted(SHOWN, stages.size()));
    }
    lines.addAll(caveats);
    lines.add("Verdict: " + verdict);
    return lines;
  }

  private static String idOrDash(@Nullable Integer id) {
    return id == null ? "-" : id.toString();
  }

  private static List<String> cells(@Nullable Cost stock, @Nullable Cost railyard, String title) {
    return Stream.of(
            pair(stock, railyard, Cost::millis, Formats::time),
            pair(stock, railyard, Cost::taskMillis, Formats::time),
            pair(stock, railyard, Cost::shuffledBytes, Formats::size),
            List.of(title))
        .flatMap(List::stream)
        .toList();
  }

  private static List<String> pair(
      @Nullable Cost stock,
      @Nullable Cost railyard,
      ToLongFunction<Cost> figure,
      LongFunction<String> format) {
    long before = stock == null ? 0 : figure.applyAsLong(stock);
    long after = railyard == null ? 0 : figure.applyAsLong(railyard);
    return List.of(
        stock == null ? "-" : format.apply(before),
        railyard == null ? "-" : format.apply(after),
        Formats.ratio(before, after));
  }
}
