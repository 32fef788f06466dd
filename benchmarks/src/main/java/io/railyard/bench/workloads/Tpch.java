package io.railyard.bench.workloads;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The TPC-H queries, as the data generator's jar has them. */
public final class Tpch {
  private static final int QUERIES = 22;

  private Tpch() {}

  static Map<String, QuerySuite.Query> queries(Path data) throws IOException {
    Map<String, QuerySuite.Query> queries = new LinkedHashMap<>();
    for (int number = 1; number <= QUERIES; number++) {
      queries.put("" + number, query(number, data));
    }
    return queries;
  }

  public static String text(int number) throws IOException {
    try (InputStream in = TpchTable.class.getResourceAsStream("queries/q" + number + ".sql")) {
      return new String(requireNonNull(in).readAllBytes(), UTF_8);
    }
  }

  public static QuerySuite.Query query(int number, Path data) throws IOException {
    return new Statements(
        text(number)
            .replaceAll("--.*", "")
            .replace(" VIEW ", " TEMPORARY VIEW ")
            .replaceAll("decimal '([\\d.]+)'", "$1")
            .strip(),
        data.toString());
  }

  private record Statements(String text, String folder) implements QuerySuite.Query {
    @Override
    public String prepare(SparkSession spark) {
      QuerySuite.addTables(spark, folder);
      return text;
    }

    @Override
    public List<String> run(SparkSession spark) {
      List<Row> rows = List.of();
      for (String statement : prepare(spark).split(";", 0)) {
        rows = spark.sql(statement).collectAsList();
      }
      return rows.stream().map(Row::toString).sorted().toList();
    }
  }
}
