package io.railyard.bench;

import com.google.common.collect.ImmutableList;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.apache.spark.sql.Row;
import picocli.CommandLine;

/** One real query, on stock Spark and then on Railyard. */
@CommandLine.Command(
    name = "demo",
    description = "Runs TPC-H query 21 on a mini cluster, with stock Spark and with Railyard.")
final class Demo implements Callable<Integer> {
  /** Suppliers who alone were late on an order that others shared. It shuffles lineitem thrice. */
  private static final String QUERY =
      """
      SELECT s_name, count(*) AS numwait
      FROM supplier, lineitem l1, orders, nation
      WHERE s_suppkey = l1.l_suppkey AND o_orderkey = l1.l_orderkey AND s_nationkey = n_nationkey
        AND o_orderstatus = 'F' AND n_name = 'SAUDI ARABIA' AND l1.l_receiptdate > l1.l_commitdate
        AND EXISTS (SELECT * FROM lineitem l2
                    WHERE l2.l_orderkey = l1.l_orderkey AND l2.l_suppkey <> l1.l_suppkey)
        AND NOT EXISTS (SELECT * FROM lineitem l3
                        WHERE l3.l_orderkey = l1.l_orderkey AND l3.l_suppkey <> l1.l_suppkey
                          AND l3.l_receiptdate > l3.l_commitdate)
      GROUP BY s_name ORDER BY numwait DESC, s_name LIMIT 100
      """;

  @CommandLine.Option(
      names = "--scale",
      description = "The TPC-H scale factor, from 0.01 to 100. Default: 0.5.")
  double scale = 0.5;

  private final long started = System.nanoTime();

  @Override
  public Integer call() throws IOException {
    if (!(scale >= 0.01 && scale <= 100)) {
      throw new IllegalArgumentException("--scale must be from 0.01 to 100, not " + scale);
    }
    double factor = scale;
    String folder =
        Path.of(System.getProperty("railyard.work"), "tpch").toAbsolutePath().toString();
    Comparison comparison = new Comparison("TPC-H query 21");
    // Data is made in a cluster of its own, so that neither side starts warmer than the other.
    say("Generating TPC-H data at scale " + scale);
    try (MiniCluster generator = start(ClusterSpec.stock("demo-data").size(0, 2))) {
      say(
          "  %,d line items"
              .formatted(generator.run(spark -> TpchData.write(spark, factor, folder)).value()));
    }
    say("Starting stock Spark with two executors");
    comparison.addStock(measure(ClusterSpec.stock("demo-stock"), folder, comparison));
    say("Starting Spark with two executors and Railyard (spark.jars, spark.shuffle.manager)");
    Outcome<List<String>> ours = measure(ClusterSpec.railyard("demo-railyard"), folder, comparison);
    comparison.addRailyard(ours);
    System.out.printf(
        Locale.ROOT,
        """

        TPC-H query 21 at scale %s: the answers agree (%d rows, the first is %s).
          Stock Spark    %6.2f s
          Railyard       %6.2f s  (%.2fx)
          Bytes by lane  %s
        """,
        scale,
        ours.value().size(),
        ours.value().stream().findFirst().orElse("none"),
        comparison.stockSeconds(),
        comparison.railyardSeconds(),
        comparison.ratio(),
        comparison.lanes());
    return 0;
  }

  private Outcome<List<String>> measure(ClusterSpec spec, String folder, Comparison comparison)
      throws IOException {
    Job<List<String>> query =
        spark -> {
          TpchData.TABLES.forEach(
              table -> spark.read().parquet(folder + "/" + table).createOrReplaceTempView(table));
          return spark.sql(QUERY).collectAsList().stream().map(Row::toString).toList();
        };
    try (MiniCluster cluster = start(spec)) {
      say("  warming up");
      comparison.check(cluster.run(query));
      say("  timing the query");
      return cluster.run(query);
    }
  }

  private static MiniCluster start(ClusterSpec spec) throws IOException {
    return spec.classesOf(Demo.class, TpchTable.class, ImmutableList.class).start();
  }

  private void say(String step) {
    System.err.printf(
        "[%3d s] %s%n", Duration.ofNanos(System.nanoTime() - started).toSeconds(), step);
  }
}
