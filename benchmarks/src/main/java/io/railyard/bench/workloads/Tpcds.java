package io.railyard.bench.workloads;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The TPC-DS queries, as Spark's own tests have them. */
final class Tpcds {
  private static final int QUERIES = 99;
  private static final Set<Integer> IN_TWO_PARTS = Set.of(14, 23, 24, 39);

  /**
   * Spark's default of 10 MB would broadcast all but the largest table at scale 1. With this
   * threshold only the small dimensions are broadcast, and the other tables are shuffled as they
   * would be at a large scale.
   */
  private static final String BROADCAST = "256k";

  private static final Pattern LIMIT = Pattern.compile("(?is)(.*ORDER BY(.*))LIMIT 100\\s*");

  /** The last digits of a floating-point sum depend on the order of its terms. */
  private static final MathContext DIGITS = new MathContext(6);

  private static final Map<SparkSession, SparkSession> SESSIONS = new WeakHashMap<>();

  /** Maps each query's original text to the text that is run. */
  private static final Map<String, String> PREPARED = new HashMap<>();

  private Tpcds() {}

  static Map<String, QuerySuite.Query> queries(Path data) throws IOException {
    Map<String, QuerySuite.Query> queries = new LinkedHashMap<>();
    for (int number = 1; number <= QUERIES; number++) {
      for (String part : IN_TWO_PARTS.contains(number) ? List.of("a", "b") : List.of("")) {
        try (InputStream in =
            Tpcds.class.getResourceAsStream("/tpcds/q" + number + part + ".sql")) {
          String text = new String(requireNonNull(in).readAllBytes(), UTF_8);
          queries.put(number + part, new Statement(text, data.toString()));
        }
      }
    }
    return queries;
  }

  private record Statement(String text, String folder) implements QuerySuite.Query {
    @Override
    public String prepare(SparkSession shared) {
      SparkSession spark = session(shared);
      String sql = text.replace("c_last_review_date", "c_last_review_date_sk");
      return PREPARED.computeIfAbsent(
          sql, unused -> withoutTies(sql, spark.sql(sql).columns().length));
    }

    @Override
    public List<String> run(SparkSession shared) {
      return session(shared).sql(prepare(shared)).collectAsList().stream()
          .map(Tpcds::describe)
          .sorted()
          .toList();
    }

    /** A session of its own, because TPC-H has tables of the same names. */
    private SparkSession session(SparkSession shared) {
      return SESSIONS.computeIfAbsent(
          shared,
          unused -> {
            SparkSession spark = shared.newSession();
            spark.conf().set("spark.sql.autoBroadcastJoinThreshold", BROADCAST);
            QuerySuite.addTables(spark, folder);
            return spark;
          });
    }
  }

  /** Orders by every column last, so that all sides keep the same hundred rows. */
  private static String withoutTies(String sql, int columns) {
    Matcher limit = LIMIT.matcher(sql);
    if (!limit.matches() || count(limit.group(2), '(') != count(limit.group(2), ')')) {
      return sql;
    }
    return IntStream.rangeClosed(1, columns)
        .mapToObj(column -> ", " + column)
        .collect(Collectors.joining("", limit.group(1), " LIMIT 100"));
  }

  private static long count(String text, char wanted) {
    return text.chars().filter(each -> each == wanted).count();
  }

  private static String describe(Row row) {
    return IntStream.range(0, row.length())
        .mapToObj(row::get)
        .map(
            value ->
                value instanceof Double number && Double.isFinite(number)
                    ? new BigDecimal(number, DIGITS).stripTrailingZeros()
                    : value)
        .map(String::valueOf)
        .collect(Collectors.joining(","));
  }
}
