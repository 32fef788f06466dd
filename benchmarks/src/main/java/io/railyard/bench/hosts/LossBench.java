package io.railyard.bench.hosts;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.Bench;
import io.railyard.bench.harness.LinkRate;
import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Side;
import io.railyard.bench.harness.Table;
import io.railyard.bench.workloads.SqlJobs;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import scala.collection.immutable.HashMap;

@CommandLine.Command(
    name = "loss",
    description = "Times a job that loses one of its two hosts after a costly map stage.")
public final class LossBench implements Callable<Integer> {
  private static final long ROWS = 2_000_000;
  private static final int MAPS = 16;

  private record Run(double seconds, double afterLoss, long mapsAgain) {}

  @CommandLine.Option(
      names = "--replace",
      description = "Lets a new executor start on that host at once.")
  boolean replace;

  @CommandLine.Mixin Rounds rounds = new Rounds(3, 0);

  private final Set<String> answers = new HashSet<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    Hosts hosts =
        new Hosts(2, 1, LinkRate.TYPE.parse("400mbit"), null, /* mergingServices= */ false);
    Map<Side, Rounds.Run<Run>> sides = new EnumMap<>(Side.class);
    List.of(Side.STOCK, Side.BACKUP).forEach(side -> sides.put(side, () -> run(hosts, side)));
    Map<Side, List<Run>> results =
        rounds.alternate(
            "Loss", sides, (side, run) -> side.title() + " " + Table.seconds(run.seconds()));
    if (answers.size() != 1) {
      throw new IllegalStateException("the answers differ: " + answers);
    }
    rounds.announce();
    Table table = new Table("Side", "Time", "Ratio", "After the loss", "Maps run again");
    double stock = Rounds.median(results.getOrDefault(Side.STOCK, List.of()), Run::seconds);
    results.forEach(
        (side, runs) ->
            table.add(
                side.title(),
                Table.seconds(Rounds.median(runs, Run::seconds)),
                Table.ratio(stock / Rounds.median(runs, Run::seconds)),
                Table.seconds(Rounds.median(runs, Run::afterLoss)),
                (long) Rounds.median(runs, Run::mapsAgain) + " of " + MAPS));
    table.print();
    return 0;
  }

  /** Runs the job in a new application, after a warm-up at a tenth of its size. */
  private Run run(Hosts hosts, Side side) throws IOException {
    try (MiniCluster cluster = hosts.start(side.spec().classesOf(Bench.class), Map.of())) {
      hosts.checkOneExecutorEach(cluster);
      cluster.run(spark -> SqlJobs.digest(mapped(spark, ROWS / 10)));
      int executors = replace ? 2 : 1;
      Outcome<Boolean> maps =
          cluster.run(
              spark -> {
                Kept.rows = mapped(spark, ROWS);
                return spark.sparkContext().requestTotalExecutors(executors, 0, new HashMap<>());
              });
      cluster.executors().get(0).destroyForcibly();
      Outcome<String> rest = cluster.run(spark -> SqlJobs.digest(requireNonNull(Kept.rows)));
      answers.add(rest.value());
      if (side == Side.BACKUP && !rest.bytesByLane().containsKey("backup")) {
        throw new IllegalStateException("the blocks went over " + rest.bytesByLane().keySet());
      }
      return new Run(
          maps.time().plus(rest.time()).toMillis() / 1e3,
          rest.time().toMillis() / 1e3,
          rest.shuffle("write.recordsWritten") * MAPS / ROWS);
    }
  }

  /**
   * Each row costs a chain of twenty hashes. Adaptive execution runs the map stage in this call.
   */
  private static RDD<InternalRow> mapped(SparkSession spark, long count) {
    String chain = "sha2(".repeat(20) + "string(id)" + ", 256)".repeat(20);
    Dataset<Row> rows = spark.range(0, count, 1, MAPS).selectExpr("id", chain + " AS hash");
    return rows.repartition(MAPS, rows.col("id")).queryExecution().toRdd();
  }

  /** What the driver keeps between the map job and the reduce job. */
  private static final class Kept {
    static volatile @Nullable RDD<InternalRow> rows;
  }
}
