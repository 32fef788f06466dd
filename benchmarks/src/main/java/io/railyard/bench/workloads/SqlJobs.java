package io.railyard.bench.workloads;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.QueryExecution;

/** Jobs over rows of 64 bytes: seven numbers, of which three do not compress. */
public final class SqlJobs {
  private SqlJobs() {}

  public static String repartition(SparkSession spark, long count, int maps, int reducers) {
    return digest(shuffled(spark, count, maps, reducers));
  }

  /** On a large cluster, reducers reach each executor in such an order. */
  static String repartitionInRandomOrder(SparkSession spark, long count, int maps, int reducers) {
    return Digest.inRandomOrder(shuffled(spark, count, maps, reducers).toJavaRDD(), rowHashes());
  }

  /** Adaptive execution runs the map stage before this returns. */
  static RDD<InternalRow> shuffled(SparkSession spark, long count, int maps, int reducers) {
    Dataset<Row> rows = rows(spark, count, maps, "a");
    return rows.repartition(reducers, rows.col("id")).queryExecution().toRdd();
  }

  static String join(SparkSession spark, long count) {
    return digest(
        rows(spark, count, 8, "a")
            .hint("merge")
            .join(rows(spark, count, 8, "b"), "id")
            .queryExecution()
            .toRdd());
  }

  /**
   * A join that is planned with two shuffles. Adaptive execution then broadcasts the small side,
   * and reads the other side's outputs whole, where they lie.
   */
  static String joinWithLocalReads(SparkSession shared, long count, int maps, int reducers) {
    SparkSession spark = shared.newSession();
    spark.conf().set("spark.sql.shuffle.partitions", reducers);
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
    spark.conf().set("spark.sql.adaptive.autoBroadcastJoinThreshold", "10m");
    spark.conf().set("spark.sql.adaptive.coalescePartitions.enabled", false);
    QueryExecution query =
        rows(spark, count, maps, "a").join(rows(spark, 1000, 1, "b"), "id").queryExecution();
    String answer = digest(query.toRdd());
    if (!query.executedPlan().toString().contains("AQEShuffleRead local")) {
      throw new IllegalStateException("the plan has no local read: " + query.executedPlan());
    }
    return answer;
  }

  private static Dataset<Row> rows(SparkSession spark, long count, int maps, String prefix) {
    List<String> columns = new ArrayList<>(List.of("id"));
    for (int i = 1; i <= 3; i++) {
      columns.add("xxhash64(id, '%s%d') AS %1$s%2$d".formatted(prefix, i));
      columns.add("id %% %d AS %s%d".formatted(997 * i, prefix, i + 3));
    }
    return spark.range(0, count, 1, maps).selectExpr(columns.toArray(String[]::new));
  }

  public static String digest(RDD<InternalRow> rows) {
    return Digest.of(rows.toJavaRDD(), rowHashes());
  }

  private static Digest.Hashes<InternalRow> rowHashes() {
    return () -> row -> ((UnsafeRow) row).hashCode();
  }
}
