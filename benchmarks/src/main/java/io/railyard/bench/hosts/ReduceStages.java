package io.railyard.bench.hosts;

import io.railyard.rig.MiniCluster;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.StageInfo;

/**
 * A listener in the driver. It records when each stage that reads a shuffle ran, and how many rows
 * it sorted.
 */
final class ReduceStages extends SparkListener {
  /** In milliseconds since the epoch. */
  record Span(long start, long end) implements Serializable {}

  private static final Queue<Span> ENDED = new ConcurrentLinkedQueue<>();

  private static final AtomicLong SORTED = new AtomicLong();

  private ReduceStages() {}

  static void watch(MiniCluster cluster) {
    cluster.run(
        spark -> {
          spark.sparkContext().addSparkListener(new ReduceStages());
          return true;
        });
  }

  /** Returns the stages' spans since the last call, in order. Stages that overlap make one span. */
  static List<Span> take(MiniCluster cluster) {
    return cluster.run(spark -> drain()).value();
  }

  /** The rows that stages with a sort have read from shuffles since the last call. */
  static long takeSortedRows(MiniCluster cluster) {
    return cluster.run(spark -> SORTED.getAndSet(0)).value();
  }

  private static List<Span> drain() {
    List<Span> spans = new ArrayList<>();
    for (Span next : ENDED.stream().sorted(Comparator.comparingLong(Span::start)).toList()) {
      int last = spans.size() - 1;
      if (last >= 0 && next.start() <= spans.get(last).end()) {
        Span before = spans.get(last);
        spans.set(last, new Span(before.start(), Math.max(before.end(), next.end())));
      } else {
        spans.add(next);
      }
    }
    ENDED.clear();
    return spans;
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    StageInfo stage = event.stageInfo();
    if (stage.accumulables().values().exists(metric -> metric.name().contains("sort time"))) {
      SORTED.addAndGet(stage.taskMetrics().shuffleReadMetrics().recordsRead());
    }
    if (!stage.parentIds().isEmpty() && stage.submissionTime().isDefined()) {
      ENDED.add(new Span((Long) stage.submissionTime().get(), (Long) stage.completionTime().get()));
    }
  }
}
