package io.railyard.rig.differential;

import java.util.Map;
import java.util.StringJoiner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import scala.Tuple2;

/** Random SQL jobs over the columns {@code k} and {@code v}, on the rule of {@link RddQueries}. */
final class SqlQueries {
  private static final String HASH = "sum(cast(xxhash64(k, v) AS DECIMAL(30)))";

  /** Each makes a column of its type from a number. */
  private static final String[] TYPES = {
    "?",
    "int(?)",
    "? > 0",
    "? / 100",
    "float(?)",
    "string(?)",
    "CAST(? AS DECIMAL(12, 2))",
    "CAST(? AS DECIMAL(38, 9))",
    "timestamp_seconds(?)",
    "array(?, NULL)",
    "struct(?, 'text')"
  };

  private enum Step {
    REPARTITION,
    AGGREGATE,
    DISTINCT,
    WINDOW,
    MERGE_JOIN,
    HASH_JOIN,
    COALESCE,
    UNION_WITH_ITSELF,
    MANY_TYPES,
    MANY_KEYS
  }

  private enum Ending {
    DIGEST,
    ORDER,
    ROUND_ROBIN,
    NO_COLUMNS,
    LIMIT,
    UNFINISHED_READERS,
    CARTESIAN,
    SKEW_JOIN
  }

  private SqlQueries() {}

  static Query any(SparkSession shared, Dice dice, Trouble trouble) {
    SparkSession spark = shared.newSession();
    // Blocks may differ by some bytes, so adaptive plans are made where no size is a close call.
    Map.of(
            "autoBroadcastJoinThreshold", "-1",
            "shuffle.partitions", Integer.toString(dice.partitions()),
            "adaptive.enabled", dice.noted(dice.pick("true", "true", "false")),
            "adaptive.coalescePartitions.enabled", dice.noted(dice.pick("true", "false")),
            "adaptive.coalescePartitions.parallelismFirst", "false",
            "adaptive.advisoryPartitionSizeInBytes", "1g",
            "adaptive.fetchShuffleBlocksInBatch", dice.pick("true", "false"))
        .forEach((key, value) -> spark.conf().set("spark.sql." + key, value));
    Dataset<Row> rows = Data.any(dice).table(spark);
    for (int steps = dice.pick(1, 1, 2, 3); steps > 0; steps--) {
      rows = step(spark, dice, rows).selectExpr("k ^ 5 AS k", "v");
    }
    UDF1<Integer, Integer> meet = trouble::meet;
    Column key = functions.udf(meet, DataTypes.IntegerType).apply(rows.col("k"));
    return ending(spark, dice, rows.withColumn("k", key));
  }

  private static Dataset<Row> step(SparkSession spark, Dice dice, Dataset<Row> rows) {
    Column key = functions.col("k");
    return switch (dice.noted(dice.pick(Step.values()))) {
      case REPARTITION -> rows.repartition(dice.partitions(), key);
      case AGGREGATE -> rows.groupBy(key).agg(functions.expr("binary(string(" + HASH + ")) AS v"));
      case DISTINCT -> rows.distinct();
      case WINDOW ->
          rows.selectExpr("k ^ row_number() OVER (PARTITION BY k ORDER BY v) % 3 AS k", "v");
      case MERGE_JOIN -> join(rows, Data.lookup(dice).table(spark).hint("merge"));
      case HASH_JOIN -> join(rows, Data.lookup(dice).table(spark).hint("shuffle_hash"));
      case COALESCE -> rows.repartition(dice.partitions(), key).coalesce(dice.pick(1, 2));
      case UNION_WITH_ITSELF -> {
        Dataset<Row> shuffled = rows.repartition(dice.partitions(), key);
        yield shuffled.union(shuffled);
      }
      case MANY_TYPES -> throughColumns(dice, rows);
      case MANY_KEYS -> ranked(dice, rows);
    };
  }

  /** Shuffles further columns with the rows, and folds them into the key afterwards. */
  private static Dataset<Row> throughColumns(Dice dice, Dataset<Row> rows) {
    Dataset<Row> wide = rows;
    for (int column = dice.pick(3, 12, 70); column > 0; column--) {
      wide = wide.withColumn("c" + column, functions.expr(anyColumn(dice, column)));
    }
    return wide.repartition(dice.partitions(), functions.col("k"))
        .mapPartitions((MapPartitionsFunction<Row, Row>) each -> each, Encoders.row(wide.schema()))
        .selectExpr("int(pmod(xxhash64(*), 20000)) AS k", "v");
  }

  /** Folds into the key each row's rank by several columns. */
  private static Dataset<Row> ranked(Dice dice, Dataset<Row> rows) {
    StringJoiner order = new StringJoiner(", ");
    for (int column = dice.pick(1, 2, 5); column > 0; column--) {
      order.add(
          anyColumn(dice, column)
              + dice.pick("", " DESC")
              + " NULLS "
              + dice.pick("FIRST", "LAST"));
    }
    return rows.selectExpr(
        "(k + rank() OVER (PARTITION BY k %% 3 ORDER BY %s)) %% 20000 AS k".formatted(order), "v");
  }

  private static String anyColumn(Dice dice, int seed) {
    String number = "(xxhash64(k, %d) %% %d)".formatted(seed, dice.pick(1, 7, 5000, 1 << 30));
    String value = dice.pick(TYPES).replace("?", number);
    return "IF(pmod(k, 10) < %d, NULL, %s)".formatted(dice.pick(0, 0, 1, 9), value);
  }

  private static Dataset<Row> join(Dataset<Row> rows, Dataset<Row> lookup) {
    return rows.join(lookup.toDF("k", "w"), "k").selectExpr("k", "concat(v, w) AS v");
  }

  private static Query ending(SparkSession spark, Dice dice, Dataset<Row> rows) {
    int some = dice.pick(1, 3, 40);
    int partitions = dice.partitions();
    return switch (dice.noted(dice.pick(Ending.values()))) {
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
      case SKEW_JOIN -> {
        Dataset<Row> lookup = Data.lookup(dice).table(spark);
        // Any partition that is not empty is split into its maps.
        Map.of(
                "skewJoin.skewedPartitionFactor", "0",
                "skewJoin.skewedPartitionThresholdInBytes", "0",
                "advisoryPartitionSizeInBytes", "1",
                "coalescePartitions.enabled", "false")
            .forEach((key, value) -> spark.conf().set("spark.sql.adaptive." + key, value));
        yield () -> digest(join(rows, lookup));
      }
    };
  }

  private static String digest(Dataset<Row> rows) {
    return rows.selectExpr("count(*)", HASH).first().toString();
  }

  private static JavaPairRDD<Integer, byte[]> pairs(Dataset<Row> rows) {
    return rows.javaRDD().mapToPair(row -> new Tuple2<>(row.getInt(0), (byte[]) row.get(1)));
  }
}
