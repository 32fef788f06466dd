package io.railyard.bench.jobs;

import io.railyard.bench.Bench;
import io.railyard.bench.harness.Measurement;
import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Side;
import io.railyard.bench.harness.Table;
import io.railyard.bench.workloads.SqlJobs;
import io.railyard.rig.MiniCluster;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** Shows whether time grows faster than the size of a shuffle. */
@CommandLine.Command(
    name = "scale",
    description = "Times the bulk job at 800 MB and at 8 GB, with Railyard.")
public final class ScaleBench implements Callable<Integer> {
  private static final long ROWS = 12_500_000;

  @CommandLine.Mixin Rounds rounds = new Rounds(3, 1);

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    Map<String, List<Double>> seconds;
    try (MiniCluster cluster = Side.RAILYARD.spec().classesOf(Bench.class).start()) {
      Map<String, Rounds.Run<Double>> sizes = new LinkedHashMap<>();
      sizes.put("800 MB", () -> seconds(cluster, 1));
      sizes.put("8 GB", () -> seconds(cluster, 10));
      seconds = rounds.alternate("Bulk", sizes, (size, time) -> size + " " + Table.seconds(time));
    }
    double[] medians =
        seconds.values().stream().mapToDouble(all -> Rounds.median(all, time -> time)).toArray();
    rounds.announce();
    Table table = new Table("800 MB", "8 GB", "Ratio");
    table.add(
        Table.seconds(medians[0]), Table.seconds(medians[1]), Table.ratio(medians[1] / medians[0]));
    table.print();
    return 0;
  }

  private static double seconds(MiniCluster cluster, int scale)
      throws IOException, InterruptedException {
    Measurement sample =
        Measurement.of(cluster, spark -> SqlJobs.repartition(spark, ROWS * scale, 8 * scale, 16));
    if (!sample.answer().toString().startsWith(ROWS * scale + " rows")) {
      throw new IllegalStateException("rows were lost: " + sample.answer());
    }
    Measurement.settle(cluster);
    return sample.seconds();
  }
}
