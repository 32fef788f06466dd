package io.railyard.mapreduce.fetch;

import io.railyard.transport.TransportException;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Set;
import java.util.stream.Stream;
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
    if (copying.outages().isLeftToHttp(host.getHostName())) {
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
    if (Stream.of(cause, cause.getCause())
        .anyMatch(error -> error instanceof TransportException known && known.isLocal())) {
      // Over HTTP too it would get no socket, and then report a healthy node.
      throw cause;
    }
    String node = host.getHostName();
    boolean noLane =
        cause instanceof TransportException known
            && known.reason() == TransportException.Reason.NO_LANE;
    if (!noLane && copying.outages().awaitsRestart(node)) {
      LOG.warn("Fetching again from {}: {}", node, Futures.describe(cause));
      Thread.sleep(copying.settings().retryPause().toMillis());
    } else if (copying.outages().leaveToHttp(node)) {
      LOG.warn("Fetching from {} over HTTP: {}", node, Futures.describe(cause));
      counters.fellBack(noLane);
    } else if (noLane) {
      throw new IOException(Futures.describe(cause) + ", and HTTP may not stand in", cause);
    } else {
      LOG.warn(
          "Cannot fetch from {}, and HTTP may not stand in: {}", node, Futures.describe(cause));
      report(batch.remaining(), host, false);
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
