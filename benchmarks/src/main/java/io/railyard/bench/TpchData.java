package io.railyard.bench;

import io.trino.tpch.Distributions;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.Nation;
import io.trino.tpch.NationGenerator;
import io.trino.tpch.OrderGenerator;
import io.trino.tpch.SupplierGenerator;
import io.trino.tpch.TextPool;
import java.io.Serializable;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** The TPC-H columns that the demo's query uses, as Parquet files. */
final class TpchData {
  static final List<String> TABLES = List.of("lineitem", "orders", "supplier", "nation");
  private static final int PARTS = 8;

  /** Makes one part of a table. */
  private interface Generator<T> extends Serializable {
    Iterable<T> part(int number, Distributions distributions, TextPool text);
  }

  /** Picks a row's columns. */
  private interface Columns<T> extends Function<T, Row>, Serializable {}

  private TpchData() {}

  static long write(SparkSession spark, double scale, String folder) {
    table(
        spark,
        folder + "/lineitem",
        "l_orderkey LONG, l_suppkey LONG, l_commitdate INT, l_receiptdate INT",
        (part, distributions, text) ->
            new LineItemGenerator(scale, part, PARTS, distributions, text),
        line ->
            RowFactory.create(
                line.getOrderKey(),
                line.getSupplierKey(),
                line.getCommitDate(),
                line.getReceiptDate()));
    table(
        spark,
        folder + "/orders",
        "o_orderkey LONG, o_orderstatus STRING",
        (part, distributions, text) -> new OrderGenerator(scale, part, PARTS, distributions, text),
        order -> RowFactory.create(order.getOrderKey(), String.valueOf(order.getOrderStatus())));
    table(
        spark,
        folder + "/supplier",
        "s_suppkey LONG, s_name STRING, s_nationkey LONG",
        (part, distributions, text) ->
            new SupplierGenerator(scale, part, PARTS, distributions, text),
        supplier ->
            RowFactory.create(
                supplier.getSupplierKey(), supplier.getName(), supplier.getNationKey()));
    TpchData.<Nation>table(
        spark,
        folder + "/nation",
        "n_nationkey LONG, n_name STRING",
        (part, distributions, text) ->
            part == 1 ? new NationGenerator(distributions, text) : List.of(),
        nation -> RowFactory.create(nation.getNationKey(), nation.getName()));
    return spark.read().parquet(folder + "/lineitem").count();
  }

  private static <T> void table(
      SparkSession spark, String path, String schema, Generator<T> generator, Columns<T> columns) {
    JavaRDD<Row> rows =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.rangeClosed(1, PARTS).boxed().toList(), PARTS)
            .flatMap(
                part -> {
                  // The text pool only feeds comments, which are left out; its default is 300 MB.
                  Distributions distributions = Distributions.getDefaultDistributions();
                  return generator
                      .part(part, distributions, new TextPool(64 << 10, distributions))
                      .iterator();
                })
            .map(columns::apply);
    spark.createDataFrame(rows, StructType.fromDDL(schema)).write().mode("overwrite").parquet(path);
  }
}
