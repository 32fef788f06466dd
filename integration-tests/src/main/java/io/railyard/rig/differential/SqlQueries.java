package io.railyard.rig.differential;

import io.railyard.rig.ClusterSpec;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import scala.Tuple2;

/**
 * Random SQL jobs over the columns {@code k} and {@code v}. They follow the same rule as {@link
 * RddQueries}.
 */
final class SqlQueries {
  private enum Ending {
    DIGEST,
    ORDER,
    ROUND_ROBIN,
    NO_COLUMNS,
    LIMIT,
    UNFINISHED_READERS,
    CARTESIAN,
    SKEW_JOIN,
    WRITE,
    MULTIPLY_BELOW_A_SORT
  }

  private SqlQueries() {}

  static Query any(SparkSession shared, RandomChoices choices, Disruption disruption) {
    SparkSession spark = shared.newSession();
    // The sides' blocks may differ by a few bytes, so these settings keep every size far
    // from the thresholds of adaptive execution.
    Map.of(
            "autoBroadcastJoinThreshold", "-1",
            "shuffle.partitions", Integer.toString(choices.partitions()),
            "adaptive.enabled", choices.noted(choices.pick("true", "true", "false")),
            "adaptive.coalescePartitions.enabled", choices.noted(choices.pick("true", "false")),
            "adaptive.coalescePartitions.parallelismFirst", "false",
            "adaptive.advisoryPartitionSizeInBytes", "1g",
            "adaptive.fetchShuffleBlocksInBatch", choices.pick("true", "false"),
            "codegen.wholeStage", choices.noted(choices.pick("true", "true", "true", "false")),
            "codegen.factoryMode", choices.noted(choices.oneIn(6) ? "NO_CODEGEN" : "FALLBACK"))
        .forEach((key, value) -> spark.conf().set("spark.sql." + key, value));
    Dataset<Row> rows = InputData.any(choices).table(spark);
    for (int steps = choices.pick(1, 1, 2, 3); steps > 0; steps--) {
      rows = SqlSteps.any(spark, choices, rows).selectExpr("k ^ 5 AS k", "v");
    }
    UDF1<Integer, Integer> meet = disruption::meet;
    Column key = functions.udf(meet, DataTypes.IntegerType).apply(rows.col("k"));
    return ending(spark, choices, rows.withColumn("k", key));
  }

  private static Query ending(SparkSession spark, RandomChoices choices, Dataset<Row> rows) {
    int some = choices.pick(1, 3, 40);
    int partitions = choices.partitions();
    return switch (choices.noted(choices.pick(Ending.values()))) {
      case DIGEST -> () -> digest(rows);
      case ORDER ->
          () -> Query.digest(pairs(rows.orderBy("k")).mapPartitionsToPair(Query::inOrder));
      case ROUND_ROBIN -> () -> Query.digest(pairs(rows.repartition(partitions)));
      case NO_COLUMNS -> () -> rows.select().repartition(partitions).rdd().count() + " rows";
      case LIMIT -> () -> rows.limit(some).count() + " taken";
      case UNFINISHED_READERS ->
          () ->
              pairs(rows)
                      .mapPartitions(each -> Query.stream(each).limit(some).iterator())
                      .coalesce(1)
                      .count()
                  + " taken";
      case CARTESIAN -> () -> digest(spark.range(0, 3, 1, 1).crossJoin(rows));
      case WRITE -> written(spark, choices, rows);
      case MULTIPLY_BELOW_A_SORT -> {
        Dataset<Row> large =
            spark.range(1).selectExpr("int(id) AS k", "binary(repeat(string(id), 96000)) AS w");
        Dataset<Row> matches =
            spark.range(choices.pick(30, 3000)).selectExpr("int(id div 3000) AS k", "int(id) AS n");
        Dataset<Row> sorted =
            large.join(matches, "k").selectExpr("n AS k", "w AS v").sortWithinPartitions("k");
        yield () -> Query.digest(pairs(sorted).mapPartitionsToPair(Query::inOrder)) + digest(rows);
      }
      case SKEW_JOIN -> {
        Dataset<Row> lookup = InputData.lookup(choices).table(spark);
        // Any partition that is not empty is split into its maps.
        Map.of(
                "skewJoin.skewedPartitionFactor", "0",
                "skewJoin.skewedPartitionThresholdInBytes", "0",
                "advisoryPartitionSizeInBytes", "1",
                "coalescePartitions.enabled", "false")
            .forEach((key, value) -> spark.conf().set("spark.sql.adaptive." + key, value));
        yield () -> digest(SqlSteps.join(rows, lookup));
      }
    };
  }

  /** Writes the rows sorted, into a folder for each of a few values, and reads them back. */
  private static Query written(SparkSession spark, RandomChoices choices, Dataset<Row> rows) {
    String folder = Path.of(spark.conf().get(ClusterSpec.HOME), "table").toUri().toString();
    spark.conf().set("spark.sql.optimizer.plannedWrite.enabled", choices.noted(choices.oneIn(2)));
    Dataset<Row> sorted =
        rows.selectExpr("*", "k % 3 AS part")
            .repartition(choices.pick(1, 3), functions.col("k"))
            .sortWithinPartitions("part", "k");
    return () -> {
      sorted.write().mode("overwrite").partitionBy("part").parquet(folder);
      Dataset<Row> read = spark.read().schema(sorted.schema()).parquet(folder);
      return Query.digest(pairs(read.where("part = k % 3")));
    };
  }

  private static String digest(Dataset<Row> rows) {
    return rows.selectExpr("count(*)", SqlSteps.HASH).first().toString();
  }

  private static JavaPairRDD<Integer, byte[]> pairs(Dataset<Row> rows) {
    return rows.javaRDD().mapToPair(row -> new Tuple2<>(row.getInt(0), (byte[]) row.get(1)));
  }
}
