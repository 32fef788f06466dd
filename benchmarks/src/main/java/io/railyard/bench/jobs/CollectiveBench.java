package io.railyard.bench.jobs;

import io.railyard.bench.Bench;
import io.railyard.bench.harness.Measurement;
import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Table;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.spark.Collectives;
import io.railyard.transport.collective.CommunicationSet;
import io.railyard.transport.collective.Reduction;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine;

/**
 * Times an iterative job. Each step sums the tasks' vectors, and every task needs that sum for the
 * next step.
 */
@CommandLine.Command(
    name = "collective",
    description = "Times all-reduce beside treeAggregate and a broadcast.")
public final class CollectiveBench implements Callable<Integer> {
  private static final int STEPS = 100;
  private static final int LENGTH = 1_000_000 / Double.BYTES;
  private static final int TASKS = 4;
  private static final String SPARK = "treeAggregate and broadcast";
  private static final String RAILYARD = "allReduce";

  @CommandLine.Option(
      names = "--lanes",
      description = "The lanes that may carry the vectors. Default: ${DEFAULT-VALUE}.")
  String lanes = "shm";

  @CommandLine.Mixin Rounds rounds = new Rounds(5, 7);

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    double[] expected = start();
    for (int step = 0; step < STEPS; step++) {
      double[] last = expected;
      expected =
          IntStream.range(0, TASKS)
              .mapToObj(task -> share(last, task))
              .reduce(CollectiveBench::add)
              .orElseThrow();
    }
    double[] answer = expected;
    ClusterSpec spec =
        ClusterSpec.stock("bench-collective")
            .size(2, TASKS / 2)
            .classPath(ClusterSpec.jar())
            .classesOf(Bench.class)
            .tune("lanes", lanes);
    try (MiniCluster cluster = spec.start()) {
      double[] seconds =
          rounds.medians(
              STEPS + " steps",
              List.of(SPARK, RAILYARD),
              List.of(
                  () -> time(cluster, CollectiveBench::aggregate, answer),
                  () -> time(cluster, CollectiveBench::allReduce, answer)),
              Table::seconds);
      Table table = new Table(SPARK, RAILYARD, "Ratio");
      table.add(
          Table.seconds(seconds[0]),
          Table.seconds(seconds[1]),
          Table.ratio(seconds[0] / seconds[1]));
      rounds.announce();
      table.print();
    }
    return 0;
  }

  private static double time(MiniCluster cluster, Job<double[]> job, double[] expected)
      throws IOException, InterruptedException {
    Measurement sample = Measurement.of(cluster, job);
    if (!Arrays.equals((double[]) sample.answer(), expected)) {
      throw new IllegalStateException("a sum is wrong");
    }
    Measurement.settle(cluster);
    return sample.seconds();
  }

  private static double[] start() {
    return new Random(1).ints(LENGTH, 0, Integer.MAX_VALUE).asDoubleStream().toArray();
  }

  /** The values are multiples of a quarter, so that their sum is exact in any order. */
  private static double[] share(double[] last, int task) {
    double[] share = new double[last.length];
    for (int i = 0; i < share.length; i++) {
      share[i] = last[i] / TASKS + task;
    }
    return share;
  }

  private static double[] add(double[] left, double[] right) {
    if (left.length == 0) {
      return right;
    }
    for (int i = 0; i < right.length; i++) {
      left[i] += right[i];
    }
    return left;
  }

  private static JavaRDD<Integer> tasks(JavaSparkContext spark) {
    return spark.parallelize(IntStream.range(0, TASKS).boxed().toList(), TASKS);
  }

  private static double[] aggregate(SparkSession session) {
    JavaSparkContext spark = JavaSparkContext.fromSparkContext(session.sparkContext());
    JavaRDD<Integer> tasks = tasks(spark);
    double[] sum = start();
    for (int step = 0; step < STEPS; step++) {
      Broadcast<double[]> last = spark.broadcast(sum);
      sum =
          tasks.treeAggregate(
              new double[0],
              (total, task) -> add(total, share(last.value(), task)),
              CollectiveBench::add);
      last.destroy();
    }
    return sum;
  }

  private static double[] allReduce(SparkSession session) {
    return Collectives.mapPartitions(
            tasks(JavaSparkContext.fromSparkContext(session.sparkContext())),
            unused -> {
              CommunicationSet set = Collectives.join(BarrierTaskContext.get());
              double[] sum = start();
              for (int step = 0; step < STEPS; step++) {
                sum = set.allReduce(share(sum, set.rank()), Reduction.SUM).get();
              }
              return Collections.nCopies(set.rank() == 0 ? 1 : 0, sum).iterator();
            })
        .collect()
        .get(0);
  }
}
