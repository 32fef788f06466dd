package io.railyard.spark.metrics;

import io.railyard.transport.util.LruCache;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.util.Objects;
import org.apache.spark.TaskContext;
import org.apache.spark.util.AccumulatorV2;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/**
 * An accumulator that lasts for the application, and shows each stage its own sum. Spark gives a
 * stage an accumulator's {@link #value} right after merging an update of one of its tasks, on one
 * thread. {@link #sum} remains the total of the application.
 */
final class StageCounter extends LongAccumulator {
  private static final long serialVersionUID = 1;

  /**
   * How many of the most recently updated stages are remembered. This covers all running stages.
   */
  private static final int STAGES = 1024;

  private transient @Nullable LruCache<Long, Long> byAttempt;
  private transient @Nullable Long shown;

  /** In a task's copy: the stage, and its attempt. */
  private long attempt;

  @Override
  public StageCounter copyAndReset() {
    return new StageCounter();
  }

  @Override
  public void merge(AccumulatorV2<Long, Long> other) {
    super.merge(other);
    if (other instanceof StageCounter update) {
      if (byAttempt == null) {
        byAttempt = new LruCache<>(STAGES);
      }
      shown = Objects.requireNonNullElse(byAttempt.get(update.attempt), 0L) + update.sum();
      byAttempt.put(update.attempt, shown);
    }
  }

  @Override
  public Long value() {
    return shown != null ? shown : super.value();
  }

  private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
    in.defaultReadObject();
    TaskContext task = TaskContext.get();
    if (task != null) {
      attempt = ((long) task.stageId() << Integer.SIZE) + task.stageAttemptNumber();
    }
  }
}
