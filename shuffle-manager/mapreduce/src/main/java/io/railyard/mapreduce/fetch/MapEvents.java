package io.railyard.mapreduce.fetch;

import io.railyard.transport.util.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes the application master's map completion events to the scheduler. For one thread. */
final class MapEvents {
  private static final Logger LOG = LoggerFactory.getLogger(MapEvents.class);
  private static final Duration MAX_FAILING_TIME = Duration.ofSeconds(50);

  private final ShuffleConsumerPlugin.Context<?, ?> task;
  private final int page;
  private int seen;
  private @Nullable Deadline giveUp;

  MapEvents(ShuffleConsumerPlugin.Context<?, ?> task) {
    this.task = task;
    // Hadoop's bounds, which keep all reducers together from filling the master's heap.
    page = Math.max(100, Math.min(10_000, 3_000_000 / task.getJobConf().getNumReduceTasks()));
  }

  /** Throws once the master has been failing for too long. */
  void poll(Consumer<List<TaskCompletionEvent>> scheduler) throws IOException {
    var reducer = org.apache.hadoop.mapred.TaskAttemptID.downgrade(task.getReduceId());
    try {
      for (int count = page; count == page; seen += count) {
        TaskCompletionEvent[] events =
            task.getUmbilical()
                .getMapCompletionEvents(reducer.getJobID(), seen, page, reducer)
                .getMapTaskCompletionEvents();
        scheduler.accept(List.of(events));
        count = events.length;
      }
      giveUp = null;
    } catch (IOException e) {
      giveUp = Objects.requireNonNullElse(giveUp, Deadline.after(MAX_FAILING_TIME));
      if (giveUp.passed()) {
        throw new IOException("the application master gave no map events for " + giveUp, e);
      }
      LOG.warn("Asking again for map events: {}", e.toString());
    }
  }
}
