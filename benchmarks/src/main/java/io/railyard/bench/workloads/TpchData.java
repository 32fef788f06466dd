package io.railyard.bench.workloads;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterators;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.trino.tpch.CustomerGenerator;
import io.trino.tpch.Distributions;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.NationGenerator;
import io.trino.tpch.OrderGenerator;
import io.trino.tpch.PartGenerator;
import io.trino.tpch.PartSupplierGenerator;
import io.trino.tpch.RegionGenerator;
import io.trino.tpch.SupplierGenerator;
import io.trino.tpch.TextPool;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/**
 * TPC-H tables as Parquet files. Amounts are decimals, so that sums do not depend on their order.
 *
 * @param columns matches the names of the columns to keep
 * @param textBytes the size of the text that comments are cut from
 */
public record TpchData(double scale, Pattern columns, int textBytes) implements Serializable {
  private static final int PARTS = 8;
  private static final Map<Integer, TextPool> TEXTS = new ConcurrentHashMap<>();

  /** All the columns, as the specification defines them. */
  static TpchData whole(double scale) {
    return new TpchData(scale, Pattern.compile(".*"), 300 << 20);
  }

  /** Only the columns that a query names. The query must not read a comment column. */
  public static TpchData forQuery(double scale, String query) {
    return new TpchData(
        scale,
        Pattern.compile(
            Pattern.compile("\\b[a-z]{1,2}_[a-z]+")
                .matcher(query)
                .results()
                .map(MatchResult::group)
                .collect(Collectors.joining("|"))),
        64 << 10);
  }

  /** Uses a cluster of its own, so that no side starts warmer than another. */
  public void write(Path folder) throws IOException {
    String path = folder.toString();
    try (MiniCluster cluster =
        ClusterSpec.stock("tpch-data")
            .size(0, 2)
            .classesOf(TpchData.class, TpchTable.class, ImmutableList.class)
            .start()) {
      cluster.run(
          spark -> {
            TpchTable.getTables().forEach(table -> write(spark, table, path));
            return true;
          });
    }
  }

  private void write(SparkSession spark, TpchTable<?> table, String folder) {
    String schema =
        kept(table).stream()
            .map(column -> column.getColumnName() + " " + sqlType(column))
            .collect(Collectors.joining(", "));
    if (schema.isEmpty()) {
      return;
    }
    String name = table.getTableName();
    int parts = table == TpchTable.NATION || table == TpchTable.REGION ? 1 : PARTS;
    JavaRDD<Row> rows =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.rangeClosed(1, parts).boxed().toList(), parts)
            .flatMap(part -> rows(TpchTable.getTable(name), part));
    spark
        .createDataFrame(rows, StructType.fromDDL(schema))
        .write()
        .mode("overwrite")
        .parquet(folder + "/" + name);
  }

  private <E extends TpchEntity> List<TpchColumn<E>> kept(TpchTable<E> table) {
    return table.getColumns().stream()
        .filter(column -> columns.matcher(column.getColumnName()).matches())
        .toList();
  }

  @SuppressWarnings("unchecked") // A table's name decides the type of its rows.
  private <E extends TpchEntity> Iterator<Row> rows(TpchTable<E> table, int part) {
    List<TpchColumn<E>> kept = kept(table);
    return Iterators.transform(
        (Iterator<E>) generator(table.getTableName(), part).iterator(),
        row -> RowFactory.create(kept.stream().map(column -> value(column, row)).toArray()));
  }

  private Iterable<? extends TpchEntity> generator(String table, int part) {
    Distributions shares = Distributions.getDefaultDistributions();
    TextPool text = TEXTS.computeIfAbsent(textBytes, size -> new TextPool(size, shares));
    return switch (table) {
      case "customer" -> new CustomerGenerator(scale, part, PARTS, shares, text);
      case "lineitem" -> new LineItemGenerator(scale, part, PARTS, shares, text);
      case "nation" -> new NationGenerator(shares, text);
      case "orders" -> new OrderGenerator(scale, part, PARTS, shares, text);
      case "part" -> new PartGenerator(scale, part, PARTS, shares, text);
      case "partsupp" -> new PartSupplierGenerator(scale, part, PARTS, text);
      case "region" -> new RegionGenerator(shares, text);
      case "supplier" -> new SupplierGenerator(scale, part, PARTS, shares, text);
      default -> throw new IllegalArgumentException(table + " is not a TPC-H table");
    };
  }

  private static String sqlType(TpchColumn<?> column) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> "LONG";
      case INTEGER -> "INT";
      case DATE -> "DATE";
      case DOUBLE -> "DECIMAL(12,2)";
      case VARCHAR -> "STRING";
    };
  }

  private static <E extends TpchEntity> Object value(TpchColumn<E> column, E row) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> column.getIdentifier(row);
      case INTEGER -> column.getInteger(row);
      case DATE -> LocalDate.ofEpochDay(column.getDate(row));
      case DOUBLE -> BigDecimal.valueOf(Math.round(column.getDouble(row) * 100), 2);
      case VARCHAR -> column.getString(row);
    };
  }
}
