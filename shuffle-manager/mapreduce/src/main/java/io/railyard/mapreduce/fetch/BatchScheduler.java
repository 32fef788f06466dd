package io.railyard.mapreduce.fetch;

import io.railyard.mapreduce.protocol.SizeRequest;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.reduce.ExceptionReporter;
import org.apache.hadoop.mapreduce.task.reduce.MapHost;
import org.apache.hadoop.mapreduce.task.reduce.MapOutput;
import org.apache.hadoop.mapreduce.task.reduce.ShuffleSchedulerImpl;
import org.apache.hadoop.util.Time;

/** Hadoop's scheduler, with longer batches and a count of what HTTP carries. */
final class BatchScheduler<K, V> extends ShuffleSchedulerImpl<K, V> {
  private final LaneCounters counters;

  BatchScheduler(ShuffleConsumerPlugin.Context<K, V> task, ExceptionReporter errors) {
    super(
        task.getJobConf(),
        task.getStatus(),
        task.getReduceId(),
        errors,
        task.getCopyPhase(),
        task.getShuffledMapsCounter(),
        task.getReduceShuffleBytes(),
        task.getFailedShuffleCounter());
    counters = new LaneCounters(task.getReporter());
  }

  /**
   * Resolves all events under one lock, or a fetcher would wake at the first and take only that
   * map.
   */
  synchronized void resolveAll(List<TaskCompletionEvent> events) {
    events.forEach(this::resolve);
  }

  /**
   * Takes maps that are neither obsolete nor done. Hadoop's {@code getMapsForHost} scans all of a
   * host's maps to return 20, so it is given one map at a time.
   */
  synchronized Set<TaskAttemptID> takeBatch(MapHost host) {
    Set<TaskAttemptID> batch = new LinkedHashSet<>();
    MapHost oneMapHost = new MapHost(host.getHostName(), host.getBaseUrl());
    for (TaskAttemptID map : host.getAndClearKnownMaps()) {
      if (batch.size() == SizeRequest.MAX_MAPS) {
        putBackKnownMapOutput(host, map);
      } else {
        oneMapHost.addKnownMap(map);
        batch.addAll(getMapsForHost(oneMapHost));
      }
    }
    return batch;
  }

  /** Commits a segment that the transport carried. */
  synchronized void delivered(MapHost host, long bytes, long startMillis, MapOutput<K, V> output)
      throws IOException {
    super.copySucceeded(output.getMapId(), host, bytes, startMillis, Time.monotonicNow(), output);
  }

  /** Only Hadoop's HTTP fetcher calls this. */
  @Override
  public synchronized void copySucceeded(
      TaskAttemptID map,
      MapHost host,
      long bytes,
      long startMillis,
      long endMillis,
      MapOutput<K, V> output)
      throws IOException {
    counters.carried(LaneCounters.HTTP, bytes);
    super.copySucceeded(map, host, bytes, startMillis, endMillis, output);
  }
}
