package io.railyard.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.ExecutorLosses;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Gauges;
import io.railyard.it.support.Jobs;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.Dependency;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs end with the right answer though the encoder changes a value in every batch. */
final class EncodingFaultIT {
  private static final long ROWS = 20_000;
  private static final String FAULT = "decodes to other rows than the map task wrote";

  private static Path jar;

  @BeforeAll
  static void patch(@TempDir Path folder) throws IOException {
    jar = CorruptingEncoder.jarIn(folder);
  }

  private static ClusterSpec corrupting() {
    return Clusters.railyard("corrupting-encoder").set("spark.jars", jar.toUri().toString());
  }

  /** The rows that are intact, of one stage that reads that many shuffles. */
  private static JavaRDD<Row> intactRows(SparkSession spark, int shuffles, int maps) {
    return IntStream.range(0, shuffles)
        .mapToObj(
            part ->
                spark
                    .range(part * ROWS, (part + 1) * ROWS, 1, maps)
                    .selectExpr("id", "id + " + CorruptingEncoder.LEAST + " AS large")
                    .repartition(2 + part, functions.col("id")))
        .reduce(Dataset::union)
        .orElseThrow()
        .javaRDD()
        .filter(row -> row.getLong(1) - row.getLong(0) == CorruptingEncoder.LEAST);
  }

  private static Job<Long> unionOf(int shuffles) {
    return spark -> intactRows(spark, shuffles, 6).count();
  }

  private static void assertRecovered(MiniCluster cluster, int shuffles, Outcome<Long> outcome)
      throws IOException {
    assertThat(outcome.value()).isEqualTo(shuffles * ROWS);
    // No executor is blamed, so none loses its other outputs or is excluded.
    assertThat(outcome.failures())
        .anyMatch(failure -> failure.contains(FAULT))
        .allMatch(failure -> failure.startsWith("FetchFailed(null,"));
    assertThat(cluster.logs())
        .containsPattern("ERROR .*Railyard's column encoding has a bug.*" + FAULT);

    Outcome<Long> later = cluster.run(unionOf(1));
    assertThat(later.value()).isEqualTo(ROWS);
    assertThat(later.failures()).isEmpty();
    assertThat(later.total("railyard.encoding.saved")).isZero();
  }

  /** Spark would abort the stage if each shuffle cost it an attempt. */
  @Test
  void aStageThatReadsSixShufflesOverALane() throws IOException {
    try (MiniCluster cluster = Clusters.withUi(corrupting().tune("lanes", "tcp")).start()) {
      Outcome<Long> outcome = cluster.run(unionOf(6));
      assertRecovered(cluster, 6, outcome);
      assertThat(outcome.bytesByLane()).containsOnlyKeys("self", "tcp");
      assertThat(Clusters.page(cluster, "/railyard/"))
          .contains("SQL rows are no longer written as columns", FAULT);
    }
  }

  @Test
  void fromSparksFetcher() throws IOException {
    ClusterSpec spec =
        corrupting().tune("lanes", "verbs").set("spark.sql.adaptive.enabled", "false");
    try (MiniCluster cluster = spec.start()) {
      Gate owner = Gate.in(cluster);
      Outcome<Long> outcome =
          cluster.run(
              spark -> {
                JavaRDD<Row> rows = intactRows(spark, 1, 1);
                Jobs.keepBusy(spark, Jobs.runMaps(rows.rdd()).executor(), owner);
                return rows.count();
              });
      owner.open();
      assertRecovered(cluster, 1, outcome);
      assertThat(cluster.logs()).contains("Spark's own fetcher takes the blocks");
    }
  }

  /** Delta Lake's optimized write reads like this, with no reader of ours. */
  @Test
  void fromSparksReader() throws IOException {
    try (MiniCluster cluster =
        corrupting().size(0, 2).set("spark.sql.adaptive.enabled", "false").start()) {
      Outcome<Long> outcome = cluster.run(spark -> countWithSparksReader(intactRows(spark, 1, 1)));
      assertRecovered(cluster, 1, outcome);
      assertThat(outcome.failures().get(0)).contains("ColumnSerializer");
    }
  }

  private static long countWithSparksReader(JavaRDD<Row> rows) {
    Dependency<?> parent = rows.rdd().dependencies().head();
    while (!(parent instanceof ShuffleDependency)) {
      parent = parent.rdd().dependencies().head();
    }
    var shuffle = (ShuffleDependency<?, ?, ?>) parent;
    ShuffleHandle handle = new BaseShuffleHandle<>(shuffle.shuffleId(), shuffle);
    return rows.mapPartitions(
            unread -> {
              TaskContext task = TaskContext.get();
              int partition = task.partitionId();
              var metrics = task.taskMetrics().createTempShuffleReadMetrics();
              var records =
                  SparkEnv.get()
                      .shuffleManager()
                      .getReader(handle, partition, partition + 1, task, metrics)
                      .read();
              return List.of((long) records.size()).iterator();
            })
        .reduce(Long::sum);
  }

  @Test
  void fromTheBackupOnceEveryWriterIsLost(@TempDir Path store) throws IOException {
    ClusterSpec spec =
        ExecutorLosses.withBackup(corrupting(), store.toUri().toString())
            .set("spark.sql.adaptive.enabled", "false");
    try (MiniCluster cluster = spec.start()) {
      cluster.run(spark -> Jobs.runMaps(Jobs.kept(intactRows(spark, 1, 6)).rdd()));
      for (String executor : Gauges.pids(cluster).keySet()) {
        Gauges.kill(cluster, executor);
      }
      Outcome<Long> outcome = cluster.run(spark -> ((JavaRDD<?>) Jobs.lastKeptObject()).count());
      assertThat(outcome.value()).isEqualTo(ROWS);
      assertThat(outcome.failures()).anyMatch(failure -> failure.contains(FAULT));
      assertThat(outcome.total("railyard.backup.outputs")).isEqualTo(6);
    }
  }

  @Test
  void inLocalModeAtTheCostOfOneAttempt() throws IOException {
    try (MiniCluster cluster =
        corrupting().size(0, 2).set("spark.stage.maxConsecutiveAttempts", "2").start()) {
      assertRecovered(cluster, 1, cluster.run(unionOf(1)));
    }
  }
}
