package io.railyard.bench.workloads;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterators;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** TPC-DS tables at scale 1, as Parquet files. */
final class TpcdsData {
  private static final int PARTS = 4;

  private TpcdsData() {}

  /** Uses a cluster of its own, so that no side starts warmer than another. */
  static void write(Path folder) throws IOException {
    String path = folder.toString();
    try (MiniCluster cluster =
        ClusterSpec.stock("tpcds-data")
            .size(0, 2)
            .classesOf(TpcdsData.class, Table.class, ImmutableList.class)
            .start()) {
      for (Table table : Table.getBaseTables()) {
        if (table != Table.DBGEN_VERSION) {
          cluster.run(spark -> write(spark, table, path));
        }
      }
    }
  }

  private static boolean write(SparkSession spark, Table table, String folder) {
    List<Column> columns = List.of(table.getColumns());
    JavaRDD<Row> rows =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.rangeClosed(1, PARTS).boxed().toList(), PARTS)
            .flatMap(part -> rows(table, part));
    String texts =
        columns.stream()
            .map(column -> column.getName() + " STRING")
            .collect(Collectors.joining(","));
    spark
        .createDataFrame(rows, StructType.fromDDL(texts))
        .selectExpr(
            columns.stream()
                .map(column -> "CAST(%s AS %s) %1$s".formatted(column.getName(), sqlType(column)))
                .toArray(String[]::new))
        .write()
        .mode("overwrite")
        .parquet(folder + "/" + table.getName());
    return true;
  }

  /** The generator gives all of a small table to the first part. */
  private static Iterator<Row> rows(Table table, int part) {
    Session session =
        Session.getDefaultSession().withTable(table).withParallelism(PARTS).withChunkNumber(part);
    return Iterators.transform(
        Results.constructResults(table, session).iterator(),
        family -> RowFactory.create(family.get(0).toArray()));
  }

  private static String sqlType(Column column) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> "LONG";
      case INTEGER -> "INT";
      case DATE -> "DATE";
      case DECIMAL ->
          "DECIMAL(%d,%d)"
              .formatted(
                  column.getType().getPrecision().orElseThrow(),
                  column.getType().getScale().orElseThrow());
      case VARCHAR, CHAR, TIME -> "STRING";
    };
  }
}
