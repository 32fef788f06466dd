package io.railyard.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.Job;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.apache.spark.Dependency;
import org.apache.spark.HashPartitioner;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;
import scala.concurrent.duration.Duration;

/** Jobs that check their own answers, against what is worked out without a shuffle. */
public final class Jobs {
  private static final List<Object> KEPT = new ArrayList<>();

  private Jobs() {}

  /** Keeps Spark's cleaner from removing a shuffle before the test has looked at its files. */
  public static <T> T kept(T shuffled) {
    KEPT.add(shuffled);
    return shuffled;
  }

  public static JavaSparkContext context(SparkSession spark) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext());
  }

  /** What was kept last. */
  @SuppressWarnings("unchecked")
  public static JavaPairRDD<Long, byte[]> lastKept() {
    return (JavaPairRDD<Long, byte[]>) lastKeptObject();
  }

  public static Object lastKeptObject() {
    return KEPT.get(KEPT.size() - 1);
  }

  /** The executor and the data file of a map output. */
  public record Output(String executor, String fileName) implements Serializable {}

  /** Runs only the maps of the shuffle that an RDD reads, and returns the first one's output. */
  public static Output runMaps(RDD<?> reader) throws Exception {
    Dependency<?> parent = reader.dependencies().iterator().next();
    if (!(parent instanceof ShuffleDependency<?, ?, ?> shuffle)) {
      return runMaps(parent.rdd());
    }
    reader.context().submitMapStage(shuffle).result(Duration.Inf(), null);
    MapStatus status =
        ((MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker())
            .shuffleStatuses()
            .apply(shuffle.shuffleId())
            .mapStatuses()[0];
    return new Output(
        status.location().executorId(),
        "shuffle_%d_%d_0.data".formatted(shuffle.shuffleId(), status.mapId()));
  }

  /** Takes the only core of one of two executors until the gate opens, so that the other reads. */
  public static void keepBusy(SparkSession spark, String executor, Gate gate)
      throws InterruptedException, IOException {
    Gate both = new Gate(Files.createDirectory(Path.of(gate.folder() + ".both")).toString());
    var unused =
        context(spark)
            .parallelize(List.of(0, 1), 2)
            .foreachAsync(
                task -> {
                  both.meet();
                  if (SparkEnv.get().executorId().equals(executor)) {
                    gate.pass();
                  }
                });
    while (gate.arrivals().isEmpty()) {
      Thread.sleep(10);
    }
  }

  /** Joins two tables of {@code count} rows by sorting and merging. */
  public static Job<Long> join(long count) {
    return spark -> {
      Dataset<Row> left = spark.range(0, count, 1, 6).selectExpr("id", "xxhash64(id) AS hash");
      Dataset<Row> right =
          spark.range(0, count, 1, 5).selectExpr(count - 1 + " - id AS id", "id AS other");
      Row totals =
          left.hint("merge")
              .join(right, "id")
              .selectExpr("count(*)", "sum(id + other)", "count_if(hash = xxhash64(id))")
              .first();
      assertThat(List.of(totals.get(0), totals.get(1), totals.get(2)))
          .containsExactly(count, count * (count - 1), count);
      return count;
    };
  }

  /** The value that belongs to a key: bytes that do not compress. */
  public static byte[] value(long key, int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(key).nextBytes(bytes);
    return bytes;
  }

  /** Keys below {@code count}, each with its value, spread over the reducers. */
  public static JavaPairRDD<Long, byte[]> shuffled(
      SparkSession spark, int count, int length, int maps, int reducers) {
    return context(spark)
        .parallelize(LongStream.range(0, count).boxed().toList(), maps)
        .mapToPair(key -> new Tuple2<>(key, value(key, length)))
        .partitionBy(new HashPartitioner(reducers));
  }

  /** Checks that every key arrives once, with its own value. */
  public static int check(JavaPairRDD<Long, byte[]> shuffled, int count, int length) {
    List<Long> intact =
        shuffled
            .filter(pair -> Arrays.equals(pair._2(), value(pair._1(), length)))
            .keys()
            .collect();
    assertThat(intact.stream().sorted()).isEqualTo(LongStream.range(0, count).boxed().toList());
    return count;
  }

  public static Job<Integer> blobs(int count, int length, int maps, int reducers) {
    return spark -> check(shuffled(spark, count, length, maps, reducers), count, length);
  }

  /** Map-side combine, then ordering by key. */
  public static Job<Integer> sumAndSort() {
    return spark -> {
      List<Tuple2<Long, Long>> sums =
          context(spark)
              .parallelize(LongStream.range(0, 100_000).boxed().toList(), 6)
              .mapToPair(n -> new Tuple2<>(n % 10_000, n))
              .reduceByKey(Long::sum, 5)
              .sortByKey(true, 4)
              .collect();
      assertThat(sums)
          .isEqualTo(
              LongStream.range(0, 10_000)
                  .mapToObj(key -> new Tuple2<>(key, 10 * key + 450_000))
                  .toList());
      return sums.size();
    };
  }

  /** Sorts in SQL by two keys, checks the order, and returns the plan. */
  public static Job<String> sortPlan() {
    return spark -> {
      Dataset<Row> sorted =
          spark.sql(
              "SELECT id, string(id % 10) AS digit FROM range(0, 5000, 1, 4)"
                  + " ORDER BY digit DESC, id");
      assertThat(sorted.collectAsList())
          .map(row -> row.getLong(0))
          .isEqualTo(
              LongStream.range(0, 5000).map(n -> n % 500 * 10 + 9 - n / 500).boxed().toList());
      return sorted.queryExecution().executedPlan().toString();
    };
  }
}
