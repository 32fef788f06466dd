package io.railyard.bench;

import io.railyard.bench.harness.Comparison;
import io.railyard.bench.harness.Measurement;
import io.railyard.bench.harness.Side;
import io.railyard.bench.workloads.Tpch;
import io.railyard.bench.workloads.TpchData;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** One real query, on stock Spark and then on Railyard. */
@CommandLine.Command(
    name = "demo",
    description = "Runs TPC-H query 21 on a mini cluster, with stock Spark and with Railyard.")
final class Demo implements Callable<Integer> {
  /**
   * Finds the suppliers who alone were late on a shared order. It shuffles lineitem three times.
   */
  private static final int QUERY = 21;

  @CommandLine.Option(
      names = "--scale",
      description = "The TPC-H scale factor, from 0.01 to 100. Default: 0.5.")
  double scale = 0.5;

  private final long started = System.nanoTime();
  private final Comparison comparison = new Comparison("TPC-H query " + QUERY);

  @Override
  public Integer call() throws IOException {
    if (!(scale >= 0.01 && scale <= 100)) {
      throw new IllegalArgumentException("--scale must be from 0.01 to 100, not " + scale);
    }
    Path folder = Path.of(System.getProperty("railyard.work"), "tpch").toAbsolutePath();
    say("Generating TPC-H data at scale " + scale);
    TpchData.forQuery(scale, Tpch.text(QUERY)).write(folder);
    Job<List<String>> query = Tpch.query(QUERY, folder);
    say("Starting stock Spark with two executors");
    Measurement stock = measure(Side.STOCK, query);
    say("Starting Spark with two executors and Railyard (spark.jars, spark.shuffle.manager)");
    Measurement ours = measure(Side.RAILYARD, query);
    System.out.printf(
        Locale.ROOT,
        """

        %s at scale %s: the answers agree (%d rows).

        Stock Spark    %6.2f s
        Railyard       %6.2f s  (%.2fx)
        Bytes by lane  %s
        """,
        comparison.job(),
        scale,
        ((List<?>) ours.answer()).size(),
        stock.seconds(),
        ours.seconds(),
        stock.seconds() / ours.seconds(),
        ours.describeLanes());
    return 0;
  }

  private Measurement measure(Side side, Job<List<String>> query) throws IOException {
    try (MiniCluster cluster = side.spec().classesOf(Demo.class).start()) {
      say("  warming up");
      comparison.check(side, Measurement.of(cluster, query));
      say("  timing the query");
      Measurement timed = Measurement.of(cluster, query);
      comparison.check(side, timed);
      return timed;
    }
  }

  private void say(String step) {
    System.err.printf(
        "[%3d s] %s%n", Duration.ofNanos(System.nanoTime() - started).toSeconds(), step);
  }
}
