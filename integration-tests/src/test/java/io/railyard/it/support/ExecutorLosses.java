package io.railyard.it.support;

import static io.railyard.it.support.TwoOwners.COUNT;
import static io.railyard.it.support.TwoOwners.LENGTH;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.FaultyStore;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.storage.BlockManagerId;
import scala.Tuple2;

/**
 * Kills executors, and deletes their disks, at each point of a job with a backup. Each case asserts
 * the answer, that no map ran twice, that no stage failed, and that the backup carried bytes.
 */
public final class ExecutorLosses {
  private static final int ROWS = 20_000;

  private ExecutorLosses() {}

  /** No neighbour's file stays readable over {@code tcp}, and no block fits the prefetch. */
  public static ClusterSpec withBackup(ClusterSpec spec, String uri) {
    return spec.set("spark.serializer", Clusters.KRYO)
        .set("spark.deploy.maxExecutorRetries", "-1")
        .tune("lanes", "tcp")
        .tune("prefetch", "8m")
        .tune("backup", uri);
  }

  public static ClusterSpec withBackup(ClusterSpec spec, FaultyStore store) {
    store.settings().forEach(spec::set);
    return withBackup(spec, store.uri());
  }

  public static void duringTheMapStage(MiniCluster cluster) throws IOException {
    Gate both = Gate.in(cluster);
    Gate last = Gate.in(cluster);
    Gate registered = Gate.in(cluster);
    CompletableFuture<Outcome<Integer>> job =
        Clusters.submit(
            cluster,
            spark -> {
              spark.sparkContext().addSparkListener(new AfterMaps(4, registered));
              return Jobs.check(
                  Jobs.context(spark)
                      .parallelize(LongStream.range(0, COUNT).boxed().toList(), 6)
                      .mapToPair(
                          key -> {
                            both.meet();
                            if (TaskContext.getPartitionId() >= 4) {
                              last.pass();
                            }
                            return new Tuple2<>(key, Jobs.value(key, 1000));
                          })
                      .partitionBy(new HashPartitioner(3)),
                  COUNT,
                  1000);
            });
    Clusters.patiently().until(() -> last.arrivals().size() == 2);
    // Spark refuses a result that it handles after its executor's loss.
    Clusters.patiently().until(() -> registered.arrivals().size() == 1);
    Gauges.kill(cluster, last.awaitArrival());
    last.open();
    assertSaved(job.join(), COUNT);
  }

  public static final class AfterMaps extends SparkListener {
    private final Gate gate;
    private int left;

    public AfterMaps(int count, Gate gate) {
      this.left = count;
      this.gate = gate;
    }

    @Override
    public void onTaskEnd(SparkListenerTaskEnd event) {
      try {
        if (--left == 0) {
          gate.arrive();
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  public static void duringTheFetch(MiniCluster cluster) throws IOException {
    Gate gate = Gate.in(cluster);
    CompletableFuture<Outcome<Integer>> job =
        Clusters.submit(cluster, TwoOwners.pausingAt(cluster, gate));
    String reader = gate.awaitArrival();
    for (String executor : Gauges.pids(cluster).keySet()) {
      if (!executor.equals(reader)) {
        Gauges.kill(cluster, executor);
      }
    }
    gate.open();
    Outcome<Integer> outcome = job.join();
    assertSaved(outcome, COUNT);
    assertThat(outcome.bytesByLane()).containsOnlyKeys("self", "tcp", "backup");
    assertThat(outcome.bytesByLane().values().stream().reduce(0L, Long::sum))
        .isEqualTo(outcome.shuffle("write.bytesWritten"));
  }

  /** With SQL's columns, and with the outputs of Spark's own writer. */
  public static void allBetweenStages(MiniCluster cluster) throws IOException {
    cluster.run(
        spark -> {
          Dataset<Row> rows = spark.range(0, ROWS, 1, 3).selectExpr("id", "string(id % 7) AS text");
          JavaPairRDD<Long, byte[]> combined =
              rows.repartition(5, rows.col("text"))
                  .toJavaRDD()
                  .filter(row -> row.getString(1).equals("" + row.getLong(0) % 7))
                  .mapToPair(row -> new Tuple2<>(row.getLong(0), Jobs.value(row.getLong(0), 8)));
          JavaPairRDD<Long, byte[]> both =
              combined
                  .filter(pair -> pair._1() % 2 == 0)
                  .reduceByKey((a, b) -> new byte[0], 2)
                  .union(combined.filter(pair -> pair._1() % 2 == 1));
          return Jobs.check(Jobs.kept(both), ROWS, 8);
        });
    killAll(cluster);
    // As a standalone master does when a host has gone.
    cluster.run(
        spark -> {
          spark.sparkContext().taskScheduler().workerRemoved("worker", "127.0.0.1", "a test");
          return true;
        });
    Outcome<Integer> outcome = cluster.run(spark -> Jobs.check(Jobs.lastKept(), ROWS, 8));
    assertSaved(outcome, 0);
    assertThat(outcome.bytesByLane()).containsOnlyKeys("backup");
    assertThat(outcome.shuffle("read.remoteBytesRead"))
        .isEqualTo(outcome.bytesByLane().get("backup"));
  }

  /** Returns once the driver has moved or forgotten all their outputs. */
  public static void killAll(MiniCluster cluster) throws IOException {
    List<String> killed = List.copyOf(Gauges.pids(cluster).keySet());
    for (String executor : killed) {
      Gauges.kill(cluster, executor);
    }
    Clusters.patiently()
        .until(() -> cluster.run(owners()).value().stream().noneMatch(killed::contains));
  }

  private static Job<List<String>> owners() {
    return spark -> {
      List<String> owners = new ArrayList<>();
      var tracker = (MapOutputTrackerMaster) spark.sparkContext().env().mapOutputTracker();
      for (var shuffles = tracker.shuffleStatuses().iterator(); shuffles.hasNext(); ) {
        for (MapStatus status : shuffles.next()._2().mapStatuses()) {
          if (status != null) {
            BlockManagerId at = status.location();
            owners.add(at.host().endsWith(".invalid") ? at.host() : at.executorId());
          }
        }
      }
      return owners;
    };
  }

  /** Dynamic allocation, with nothing but the backup to let it remove an owner. */
  public static ClusterSpec elastic(ClusterSpec spec) {
    return spec.set("spark.executor.cores", "1")
        .set("spark.dynamicAllocation.enabled", "true")
        .set("spark.dynamicAllocation.initialExecutors", "2")
        .set("spark.dynamicAllocation.executorIdleTimeout", "2s");
  }

  public static void scalingIn(MiniCluster cluster) throws IOException {
    cluster.run(TwoOwners.spread(cluster));
    Clusters.patiently().until(() -> Gauges.pids(cluster).isEmpty());
    Outcome<Integer> outcome = cluster.run(spark -> Jobs.check(Jobs.lastKept(), COUNT, LENGTH));
    assertSaved(outcome, 0);
    assertThat(outcome.bytesByLane()).containsOnlyKeys("backup");
  }

  /** Only tasks that were on a killed executor may have failed. */
  public static void assertSaved(Outcome<?> outcome, int recordsWritten) {
    assertThat(outcome.failures()).allMatch(failure -> failure.startsWith("ExecutorLostFailure"));
    assertThat(outcome.shuffle("write.recordsWritten")).isEqualTo(recordsWritten);
    assertThat(outcome.bytesByLane()).containsKey("backup").doesNotContainKey("spark");
  }
}
