package io.railyard.spark.fetch;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;

/** Adds to Spark's metrics of one reader what Spark's own fetcher would have. For one thread. */
final class ReadMetrics {
  private static final long NANOS_PER_MILLI = 1_000_000;

  private final ShuffleReadMetricsReporter metrics;
  private final boolean batches;
  private final Map<OwnerBlocks, Integer> ended = new HashMap<>();
  private long waitedNanos;
  private long requestNanos;

  /** With {@code batches}, all of a map's partitions are one block. */
  ReadMetrics(ShuffleReadMetricsReporter metrics, boolean batches) {
    this.metrics = metrics;
    this.batches = batches;
  }

  void delivered(OwnerBlocks owner, boolean local, int bytes, int blocks) {
    int counted = blocks;
    if (batches && blocks > 0) {
      int end = ended.merge(owner, blocks, Integer::sum);
      counted = owner.mapsEnding(end - blocks, end);
    }
    if (local) {
      metrics.incLocalBytesRead(bytes);
      metrics.incLocalBlocksFetched(counted);
    } else {
      metrics.incRemoteBytesRead(bytes);
      metrics.incRemoteBlocksFetched(counted);
    }
  }

  void waited(long nanos) {
    waitedNanos += nanos;
    metrics.incFetchWaitTime(waitedNanos / NANOS_PER_MILLI);
    waitedNanos %= NANOS_PER_MILLI;
  }

  void answered(long nanos) {
    requestNanos += nanos;
    metrics.incRemoteReqsDuration(requestNanos / NANOS_PER_MILLI);
    requestNanos %= NANOS_PER_MILLI;
  }
}
