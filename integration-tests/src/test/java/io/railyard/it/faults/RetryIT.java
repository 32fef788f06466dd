package io.railyard.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.SharedCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.rdd.RDDBarrier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import scala.Function1;
import scala.Tuple2;
import scala.reflect.ClassTag;

/** Stages that Spark runs more than once. */
final class RetryIT extends SharedCluster {

  @BeforeAll
  void start() throws IOException {
    cluster =
        Clusters.railyard("retry")
            .set("spark.serializer", Clusters.KRYO)
            .tune("fallback", "false")
            .tune("lanes", "shm")
            .start();
  }

  /** Returns the rows' count and sum, and the last attempt that made any. */
  private Outcome<List<Long>> sendRowsElsewhereOnARetry(boolean rowChecksums) throws IOException {
    Gate read = Gate.in(cluster);
    Gate damaged = Gate.in(cluster);
    String local = cluster.localDir().toString();
    return cluster.run(
        shared -> {
          SparkSession spark = shared.newSession();
          spark.conf().set("spark.sql.adaptive.enabled", false);
          spark.conf().set("spark.sql.shuffle.orderIndependentChecksum.enabled", rowChecksums);
          spark
              .conf()
              .set(
                  "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch",
                  rowChecksums);
          // Spark takes this for deterministic.
          spark
              .udf()
              .register(
                  "attempt",
                  (UDF0<Integer>) () -> TaskContext.get().stageAttemptNumber(),
                  DataTypes.IntegerType);
          Dataset<Row> rows =
              spark.range(0, 100_000, 1, 4).selectExpr("id + 1000000L * attempt() AS id");
          Row totals =
              rows.repartition(8, rows.col("id"))
                  .as(Encoders.LONG())
                  .mapPartitions(
                      (MapPartitionsFunction<Long, Long>)
                          ids -> {
                            List<Long> all = new ArrayList<>();
                            ids.forEachRemaining(all::add);
                            // One task on each executor succeeds with the first attempt's rows.
                            if (TaskContext.get().stageAttemptNumber() == 0) {
                              read.meet();
                              emptyTheOldestMapOutput(Path.of(local));
                              damaged.meet();
                            }
                            return all.iterator();
                          },
                      Encoders.LONG())
                  .selectExpr("count(*)", "sum(value % 1000000)", "max(value div 1000000)")
                  .first();
          return List.of(totals.getLong(0), totals.getLong(1), totals.getLong(2));
        });
  }

  private static void emptyTheOldestMapOutput(Path local) throws IOException {
    try (Stream<Path> files =
        Files.find(local, 9, (file, unused) -> file.toString().endsWith(".data"))) {
      Files.write(
          files
              .min(
                  Comparator.comparing(
                      file -> Long.parseLong(file.getFileName().toString().split("_", -1)[2])))
              .orElseThrow(),
          new byte[0]);
    }
  }

  @Test
  void rowChecksumsLetSparkNoticeThatARetriedStageWroteOtherRows() throws IOException {
    Outcome<List<Long>> outcome = sendRowsElsewhereOnARetry(true);
    assertThat(outcome.value()).containsExactly(100_000L, 100_000L * 99_999 / 2, 1L);
    assertThat(outcome.failures()).anyMatch(failure -> failure.contains("is truncated"));
    assertThat(outcome.bytesByLane()).containsOnlyKeys("self", "shm");

    Clusters.assertNothingLeaks(cluster);
    assertThat(sendRowsElsewhereOnARetry(false).value().get(1))
        .as("the same fault without them")
        .isNotEqualTo(outcome.value().get(1));
  }

  private static <T> scala.collection.Iterator<T> meetAndFailOnce(
      scala.collection.Iterator<T> pairs) {
    BarrierTaskContext task = BarrierTaskContext.get();
    assertThat(pairs.hasNext()).isTrue();
    task.barrier();
    assertThat(task.stageAttemptNumber() + task.partitionId()).as("a planned failure").isPositive();
    // If the other task succeeded late, Spark would retry only the first, for ever (SPARK-59094).
    while (task.stageAttemptNumber() == 0) {
      task.killTaskIfInterrupted();
      LockSupport.parkNanos(5_000_000);
    }
    return pairs;
  }

  @Test
  void aBarrierStageReadsOneShuffleAndWritesAnotherAndIsRetriedWhole() {
    Outcome<Integer> outcome =
        cluster.run(
            spark -> {
              var input = Jobs.shuffled(spark, 200, 100_000, 4, 2).rdd();
              ClassTag<Tuple2<Long, byte[]>> tag = input.elementClassTag();
              var together =
                  new RDDBarrier<>(input, tag)
                      .mapPartitions(
                          (Function1<
                                      scala.collection.Iterator<Tuple2<Long, byte[]>>,
                                      scala.collection.Iterator<Tuple2<Long, byte[]>>>
                                  & Serializable)
                              RetryIT::meetAndFailOnce,
                          false,
                          tag);
              return Jobs.check(
                  JavaPairRDD.fromJavaRDD(together.toJavaRDD()).partitionBy(new HashPartitioner(3)),
                  200,
                  100_000);
            });
    assertThat(outcome.failures()).anyMatch(failure -> failure.contains("a planned failure"));
    assertThat(outcome.bytesByLane()).containsOnlyKeys("self", "shm");
  }
}
