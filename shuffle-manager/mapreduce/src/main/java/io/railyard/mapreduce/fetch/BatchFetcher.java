package io.railyard.mapreduce.fetch;

import io.railyard.shuffle.fetch.failover.Decision;
import io.railyard.transport.TransportException;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Set;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.reduce.Fetcher;
import org.apache.hadoop.mapreduce.task.reduce.MapHost;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One of Hadoop's fetcher threads, which tries the transport before its own HTTP. */
final class BatchFetcher<K, V> extends Fetcher<K, V> {
  private static final Logger LOG = LoggerFactory.getLogger(BatchFetcher.class);

  /**
   * As many as Hadoop's own fetcher can fail in a round. Its scheduler ends a reducer whose
   * failures outnumber its finished maps.
   */
  private static final int MAX_REPORTS = 20;

  private final CopyContext<K, V> copying;
  private final LaneCounters counters;

  BatchFetcher(CopyContext<K, V> copying) {
    super(
        copying.task().getJobConf(),
        copying.task().getReduceId(),
        copying.scheduler(),
        copying.merger(),
        copying.task().getReporter(),
        copying.metrics(),
        copying.errors(),
        copying.task().getReduceTask().getShuffleSecret());
    this.copying = copying;
    counters = new LaneCounters(reporter);
  }

  /** Whatever is not copied goes back to the scheduler, which hands it out again. */
  @Override
  protected void copyFromHost(MapHost host) throws IOException {
    if (copying.failover().of(host).isLeftToHttp()) {
      super.copyFromHost(host);
      return;
    }
    SegmentBatch<K, V> batch = new SegmentBatch<>(copying, host, id);
    try {
      copy(batch, host);
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    } finally {
      batch.remaining().forEach(map -> scheduler.putBackKnownMapOutput(host, map));
    }
  }

  private void copy(SegmentBatch<K, V> batch, MapHost host)
      throws IOException, InterruptedException {
    try {
      batch.copy();
      report(batch.lost(), host, true);
    } catch (InterruptedIOException stopped) {
      throw new InterruptedException(stopped.getMessage());
    } catch (IOException e) {
      unreachable(batch, host, e);
    }
  }

  private void unreachable(SegmentBatch<K, V> batch, MapHost host, IOException cause)
      throws IOException, InterruptedException {
    ServiceFailover.Node node = copying.failover().of(host);
    Duration pause = node.retry(cause);
    if (pause != null) {
      LOG.warn("Fetching again from {}: {}", host.getHostName(), Futures.describe(cause));
      Thread.sleep(pause.toMillis());
      return;
    }
    Decision decision = node.giveUp(cause);
    if (decision instanceof Decision.Use http) {
      LOG.warn("Fetching from {} over HTTP: {}", host.getHostName(), Futures.describe(cause));
      counters.fellBack(
          TransportException.hasReason(http.cause(), TransportException.Reason.NO_LANE));
    } else if (decision instanceof Decision.FailFetch failed) {
      LOG.warn("Cannot fetch from {}: {}", host.getHostName(), failed.reason());
      report(batch.remaining(), host, false);
    } else {
      Throwable error = ((Decision.Throw) decision).error();
      throw error instanceof IOException known ? known : new IOException(error);
    }
  }

  /** Tells the application master, which runs a map again once enough reducers have. */
  private void report(Set<TaskAttemptID> maps, MapHost host, boolean answered) {
    if (!maps.isEmpty()) {
      counters.ioError();
      metrics.failedFetch();
      scheduler.hostFailed(host.getHostName());
      maps.stream()
          .limit(MAX_REPORTS)
          .forEach(map -> scheduler.copyFailed(map, host, answered, !answered));
    }
  }
}
