package io.railyard.rig.differential;

import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** Random operators whose input and output both have the columns {@code k} and {@code v}. */
final class SqlSteps {
  static final String HASH = "sum(cast(xxhash64(k, v) AS DECIMAL(30)))";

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
    MANY_KEYS,
    SMALL_BLOCKS,
    OUTER_JOIN,
    GENERATOR,
    UNION_OF_SORTS,
    LEAST_STRING
  }

  private SqlSteps() {}

  static Dataset<Row> any(SparkSession spark, RandomChoices choices, Dataset<Row> rows) {
    Column key = functions.col("k");
    return switch (choices.noted(choices.pick(Step.values()))) {
      case REPARTITION -> rows.repartition(choices.partitions(), key);
      case AGGREGATE -> rows.groupBy(key).agg(functions.expr("binary(string(" + HASH + ")) AS v"));
      case DISTINCT -> rows.distinct();
      case WINDOW -> numbered(rows);
      case MERGE_JOIN -> join(rows, InputData.lookup(choices).table(spark).hint("merge"));
      case HASH_JOIN -> join(rows, InputData.lookup(choices).table(spark).hint("shuffle_hash"));
      case COALESCE -> rows.repartition(choices.partitions(), key).coalesce(choices.pick(1, 2));
      case UNION_WITH_ITSELF -> {
        Dataset<Row> shuffled = rows.repartition(choices.partitions(), key);
        yield shuffled.union(shuffled);
      }
      case MANY_TYPES -> throughColumns(choices, rows);
      case MANY_KEYS -> ranked(choices, rows);
      case SMALL_BLOCKS -> rows.union(smallBlocks(spark, choices));
      case OUTER_JOIN -> outerJoin(spark, choices, rows);
      case GENERATOR -> numbered(generated(choices, rows.repartition(choices.partitions(), key)));
      case UNION_OF_SORTS ->
          numbered(rows.where("k % 2 = 0")).union(ranked(choices, rows.where("k % 2 != 0")));
      case LEAST_STRING -> leastString(spark, rows);
    };
  }

  /** Shuffles further columns with the rows, and folds them into the key afterwards. */
  private static Dataset<Row> throughColumns(RandomChoices choices, Dataset<Row> rows) {
    Dataset<Row> wide = rows;
    for (int column = choices.pick(3, 12, 70); column > 0; column--) {
      wide = wide.withColumn("c" + column, functions.expr(Columns.any(choices, column)));
    }
    return folded(wide.repartition(choices.partitions(), functions.col("k")));
  }

  /** Folds every column into the key, above a barrier that keeps any from being computed later. */
  private static Dataset<Row> folded(Dataset<Row> shuffled) {
    return shuffled
        .mapPartitions(
            (MapPartitionsFunction<Row, Row>) each -> each, Encoders.row(shuffled.schema()))
        .selectExpr("int(pmod(xxhash64(*), 20000)) AS k", "v");
  }

  /** Each map has hundreds of blocks of 1 to 300 rows. Gives a row for each value of a hash. */
  private static Dataset<Row> smallBlocks(SparkSession spark, RandomChoices choices) {
    int blockRows = choices.noted(choices.oneIn(2) ? Long.SIZE : 1 + choices.below(300));
    List<String> columns =
        new ArrayList<>(Columns.related(choices, choices.pick(4, 16, 70), blockRows));
    columns.add("id div " + blockRows + " AS block");
    Dataset<Row> shuffled =
        spark
            .range(0, 1500L * blockRows, 1, choices.pick(1, 3))
            .selectExpr(columns.toArray(String[]::new))
            .repartition(2000, functions.col("block"))
            .coalesce(2);
    return folded(shuffled.withColumn("v", functions.lit(new byte[0])))
        .groupBy("k")
        .agg(functions.expr("binary(string(count(*))) AS v"));
  }

  /** Shuffles both keys of a join that misses now and then, so they are nearly equal. */
  private static Dataset<Row> outerJoin(
      SparkSession spark, RandomChoices choices, Dataset<Row> rows) {
    Dataset<Row> lookup =
        InputData.lookup(choices)
            .table(spark)
            .toDF("found", "w")
            .where("pmod(hash(found), %d) > 0".formatted(choices.pick(2, 20, 500)));
    return folded(
        rows.join(
                lookup,
                functions.expr("k = found"),
                choices.noted(choices.pick("left", "right", "full")))
            .selectExpr(
                "k",
                "found",
                "coalesce(k, found) AS either",
                "coalesce(found, 8) AS other",
                "coalesce(v, w) AS v")
            .repartition(choices.partitions(), functions.col("either")));
  }

  /** Generates up to two rows from each input row. */
  private static Dataset<Row> generated(RandomChoices choices, Dataset<Row> rows) {
    String generator =
        choices.pick(
            "explode(array_repeat(k, pmod(k, 3)))",
            "explode_outer(slice(array(k, k + 1), 1, pmod(k, 3)))",
            "stack(2, k, k ^ 1)",
            "inline(array(struct(k)))");
    return rows.selectExpr("k", generator + " AS made", "v")
        .selectExpr("coalesce(made, k) AS k", "v");
  }

  /**
   * Spark's interpreted {@code min} keeps a pointer to a collated string. With Spark's own sort,
   * that pointer is stale after a spill, which fails this job. Off the heap, it points to freed
   * memory.
   */
  private static Dataset<Row> leastString(SparkSession spark, Dataset<Row> rows) {
    boolean offHeap = Boolean.parseBoolean(spark.conf().get("spark.memory.offHeap.enabled"));
    String collation = offHeap ? "UTF8_BINARY" : "UTF8_LCASE";
    return rows.selectExpr("k % 3 AS k", "sha1(concat(binary(string(k)), v)) AS plain")
        .selectExpr("k", "plain", "collate(plain, '%s') AS collated".formatted(collation))
        .repartition(functions.col("k"))
        .groupBy("k")
        .agg(functions.expr("min(plain) AS plain"), functions.expr("binary(min(collated)) AS v"))
        .selectExpr(
            "k", "IF(v = binary(plain), v, raise_error('the two least strings differ')) AS v");
  }

  private static Dataset<Row> numbered(Dataset<Row> rows) {
    return rows.selectExpr("k ^ row_number() OVER (PARTITION BY k ORDER BY v) % 3 AS k", "v");
  }

  /** Folds into the key each row's rank by several columns. */
  private static Dataset<Row> ranked(RandomChoices choices, Dataset<Row> rows) {
    StringJoiner order = new StringJoiner(", ");
    for (int column = choices.pick(1, 2, 5); column > 0; column--) {
      order.add(
          Columns.any(choices, column)
              + choices.pick("", " DESC")
              + " NULLS "
              + choices.pick("FIRST", "LAST"));
    }
    return rows.selectExpr(
        "(k + rank() OVER (PARTITION BY k %% 3 ORDER BY %s)) %% 20000 AS k".formatted(order), "v");
  }

  static Dataset<Row> join(Dataset<Row> rows, Dataset<Row> lookup) {
    return rows.join(lookup.toDF("k", "w"), "k").selectExpr("k", "concat(v, w) AS v");
  }
}
