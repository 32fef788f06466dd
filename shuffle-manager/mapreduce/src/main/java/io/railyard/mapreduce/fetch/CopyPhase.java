package io.railyard.mapreduce.fetch;

import io.railyard.mapreduce.conf.HadoopSettings;
import io.railyard.transport.util.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapred.TaskStatus;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.task.reduce.MergeManager;
import org.apache.hadoop.mapreduce.task.reduce.MergeManagerImpl;
import org.apache.hadoop.mapreduce.task.reduce.ShuffleClientMetrics;
import org.jspecify.annotations.Nullable;

/** One reducer's shuffle, from the first map event to the final merge. */
public final class CopyPhase<K, V> {
  private static final int POLL_MILLIS = 1000;

  private final ShuffleConsumerPlugin.Context<K, V> task;
  private final HadoopSettings settings;
  private final AtomicReference<@Nullable IOException> failure = new AtomicReference<>();

  public CopyPhase(ShuffleConsumerPlugin.Context<K, V> task, HadoopSettings settings) {
    this.task = task;
    this.settings = settings;
  }

  public RawKeyValueIterator run() throws IOException, InterruptedException {
    MergeManager<K, V> merger =
        new MergeManagerImpl<>(
            task.getReduceId(),
            task.getJobConf(),
            task.getLocalFS(),
            task.getLocalDirAllocator(),
            task.getReporter(),
            task.getCodec(),
            task.getCombinerClass(),
            task.getCombineCollector(),
            task.getSpilledRecordsCounter(),
            task.getReduceCombineInputCounter(),
            task.getMergedMapOutputsCounter(),
            this::fail,
            task.getMergePhase(),
            task.getMapOutputFile());
    copy(merger);
    task.getCopyPhase().complete();
    task.getStatus().setPhase(TaskStatus.Phase.SORT);
    task.getReduceTask().statusUpdate(task.getUmbilical());
    RawKeyValueIterator merged;
    try {
      merged = merger.close();
    } catch (Throwable e) {
      throw new IOException("the final merge failed: " + e, e);
    }
    check();
    return merged;
  }

  private void copy(MergeManager<K, V> merger) throws IOException, InterruptedException {
    BatchScheduler<K, V> scheduler = new BatchScheduler<>(task, this::fail);
    List<BatchFetcher<K, V>> fetchers = new ArrayList<>();
    try (ServiceClient services =
        new ServiceClient(
            settings,
            task.getReduceId(),
            task.getReduceTask().getShuffleSecret(),
            new LaneCounters(task.getReporter()))) {
      ShuffleClientMetrics metrics =
          ShuffleClientMetrics.create(task.getReduceId(), task.getJobConf());
      CopyContext<K, V> copying =
          new CopyContext<>(
              task,
              settings,
              scheduler,
              merger,
              metrics,
              this::fail,
              services,
              new ServiceFailover(settings));
      for (int i = task.getJobConf().getInt(MRJobConfig.SHUFFLE_PARALLEL_COPIES, 5); i > 0; i--) {
        fetchers.add(new BatchFetcher<>(copying));
      }
      try {
        fetchers.forEach(Thread::start);
        awaitMaps(scheduler);
      } finally {
        for (BatchFetcher<K, V> fetcher : fetchers) {
          fetcher.shutDown();
        }
      }
    } finally {
      scheduler.close();
    }
  }

  private void awaitMaps(BatchScheduler<K, V> scheduler) throws IOException, InterruptedException {
    MapEvents events = new MapEvents(task);
    Deadline nextPoll = Deadline.after(Duration.ZERO);
    do {
      check();
      // The scheduler also wakes this thread whenever a host has work.
      if (nextPoll.passed()) {
        events.poll(scheduler::resolveAll);
        task.getReporter().progress();
        nextPoll = Deadline.after(Duration.ofMillis(POLL_MILLIS));
      }
    } while (!scheduler.waitUntilDone((int) Math.max(1, nextPoll.remainingNanos() / 1_000_000)));
  }

  /** Any thread may call. */
  private void fail(Throwable cause) {
    failure.compareAndSet(
        null,
        new IOException(
            "the shuffle failed in " + Thread.currentThread().getName() + ": " + cause, cause));
  }

  private void check() throws IOException {
    IOException first = failure.get();
    if (first != null) {
      throw first;
    }
  }
}
