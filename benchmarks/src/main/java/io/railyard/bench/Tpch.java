package io.railyard.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.railyard.rig.Job;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;

/** The TPC-H queries, in the words of the data generator's own jar. */
final class Tpch {
  private static final int QUERIES = 22;

  private Tpch() {}

  static Map<String, Job<List<String>>> queries(Path data) throws IOException {
    Map<String, Job<List<String>>> queries = new LinkedHashMap<>();
    for (int number = 1; number <= QUERIES; number++) {
      queries.put("" + number, query(number, data));
    }
    return queries;
  }

  static String text(int number) throws IOException {
    try (InputStream in = TpchTable.class.getResourceAsStream("queries/q" + number + ".sql")) {
      return new String(requireNonNull(in).readAllBytes(), UTF_8);
    }
  }

  /** Returns the rows sorted, since a query's order may have ties. */
  static Job<List<String>> query(int number, Path data) throws IOException {
    String[] statements =
        text(number)
            .replaceAll("--.*", "")
            .replace(" VIEW ", " TEMPORARY VIEW ")
            .replaceAll("decimal '([\\d.]+)'", "$1")
            .strip()
            .split(";", 0);
    String folder = data.toString();
    return spark -> {
      Suite.addTables(spark, folder);
      List<Row> rows = List.of();
      for (String statement : statements) {
        rows = spark.sql(statement).collectAsList();
      }
      return rows.stream().map(Row::toString).sorted().toList();
    };
  }
}
