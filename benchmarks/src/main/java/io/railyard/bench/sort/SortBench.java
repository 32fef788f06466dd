package io.railyard.bench.sort;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.Bench;
import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Side;
import io.railyard.bench.harness.Table;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** Spark's sorter and ours take turns in one JVM, on the same rows. */
@CommandLine.Command(
    name = "sort",
    description = "Times the SQL extension's sort alone, beside Spark's, in memory and spilling.")
public final class SortBench implements Callable<Integer> {
  private static final int RUNS = 8;

  @CommandLine.Option(
      names = "--rows",
      description = "Rows in a sort, from 1,000 to 5,000,000. Default: ${DEFAULT-VALUE}.")
  int rows = 1_000_000;

  @CommandLine.Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      description = "A Spark setting for both sides.")
  Map<String, String> conf = new LinkedHashMap<>();

  @CommandLine.Mixin Rounds rounds = new Rounds(5, 3);

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    var unused = ValueType.integer(1000, 5_000_000).parse("--rows", "" + rows);
    Table table = new Table("Keys", "Runs", "Stock, ns a row", "Railyard", "Ratio", "Memory");
    ClusterSpec spec =
        ClusterSpec.stock("bench-sort")
            .size(0, 1)
            .jvm("-Xms3g", "-Xmx3g", "-XX:+AlwaysPreTouch")
            .set("spark.executor.extraJavaOptions", "")
            .classPath(ClusterSpec.jar())
            .classesOf(Bench.class);
    conf.forEach(spec::set);
    try (MiniCluster cluster = spec.start()) {
      for (SortInput input : SortInput.values()) {
        List<String> keys = input.keys(rows);
        int count = rows;
        cluster.run(spark -> SortJob.load(spark, keys, count));
        for (int runs : List.of(1, RUNS)) {
          compare(cluster, input, runs, table);
        }
      }
    }
    rounds.announce();
    table.print();
    return 0;
  }

  private void compare(MiniCluster cluster, SortInput input, int runs, Table table)
      throws IOException, InterruptedException {
    Set<Long> answers = new HashSet<>();
    Map<Side, Rounds.Run<SortJob.Cost>> contestants = new EnumMap<>(Side.class);
    for (Side side : List.of(Side.STOCK, Side.SORT)) {
      SortJob sort = new SortJob(side == Side.SORT, runs == 1 ? Integer.MAX_VALUE : rows / runs);
      contestants.put(
          side,
          () -> {
            Outcome<SortJob.Cost> outcome = cluster.run(sort);
            answers.add(outcome.value().answer());
            boolean spilled = outcome.total("internal.metrics.diskBytesSpilled") > 0;
            if (answers.size() > 1 || spilled != (runs > 1)) {
              throw new IllegalStateException(
                  side.title()
                      + (answers.size() > 1 ? " has another answer" : " spills: " + spilled));
            }
            return outcome.value();
          });
    }
    Map<Side, List<SortJob.Cost>> costs =
        rounds.alternate(
            input.title(),
            contestants,
            (side, cost) -> side.title() + " " + perRow((double) cost.nanos()));
    List<SortJob.Cost> stock = requireNonNull(costs.get(Side.STOCK));
    List<SortJob.Cost> ours = requireNonNull(costs.get(Side.SORT));
    double theirTime = Rounds.median(stock, SortJob.Cost::nanos);
    double ourTime = Rounds.median(ours, SortJob.Cost::nanos);
    table.add(
        input.title(),
        "" + runs,
        perRow(theirTime),
        perRow(ourTime),
        Table.ratio(theirTime / ourTime),
        Table.ratio((double) ours.get(0).peakBytes() / stock.get(0).peakBytes()));
  }

  private String perRow(double nanos) {
    return "" + Math.round(nanos / rows);
  }
}
