package io.railyard.bench.harness;

import static java.util.Objects.requireNonNull;

import io.railyard.rig.MiniCluster;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.EventLoggingListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerApplicationStart;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Writes an event log of each run with Spark's own listener, as if the run were an application. The
 * logs go in {@code root/JOB/SIDE/}.
 */
public record EventLogs(Path root) {
  /** The log that this driver is writing, if any. */
  private static final AtomicReference<@Nullable EventLoggingListener> OPEN =
      new AtomicReference<>();

  public static Path folder(Path job, Side side) {
    return job.resolve(side.name().toLowerCase(Locale.ROOT));
  }

  public <T> T around(String job, Side side, MiniCluster cluster, Rounds.Run<T> run)
      throws IOException, InterruptedException {
    Path folder = folder(root.toAbsolutePath().resolve(job.replaceAll("\\W+", "-")), side);
    String uri = Files.createDirectories(folder).toUri().toString();
    cluster.run(spark -> open(spark.sparkContext(), job, uri));
    T result = run.measure();
    cluster.run(spark -> close(spark.sparkContext()));
    return result;
  }

  private static boolean open(SparkContext context, String job, String folder) {
    long now = System.currentTimeMillis();
    String id = "run-" + now;
    EventLoggingListener log =
        new EventLoggingListener(id, Option.empty(), URI.create(folder), context.getConf());
    log.start();
    log.onApplicationStart(
        new SparkListenerApplicationStart(
            job, Option.apply(id), now, "bench", Option.empty(), Option.empty(), Option.empty()));
    context.addSparkListener(log);
    OPEN.set(log);
    return true;
  }

  private static boolean close(SparkContext context) {
    EventLoggingListener log = requireNonNull(OPEN.getAndSet(null));
    context.removeSparkListener(log);
    log.onApplicationEnd(
        SparkListenerApplicationEnd.apply(System.currentTimeMillis(), Option.empty()));
    log.stop();
    return true;
  }
}
