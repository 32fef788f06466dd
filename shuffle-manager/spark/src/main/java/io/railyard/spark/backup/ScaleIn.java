package io.railyard.spark.backup;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.transport.util.Threads;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.dynalloc.ExecutorMonitor;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Dynamic allocation keeps an executor for as long as it has outputs of a live shuffle. This tells
 * it to forget each shuffle whose outputs are all backed up. The others still keep theirs.
 */
final class ScaleIn extends SparkListener {
  private final MapOutputTrackerMaster tracker;
  private final ExecutorMonitor monitor;
  private final Map<Integer, Integer> shuffleOfStage = new ConcurrentHashMap<>();
  private final Set<Integer> due = ConcurrentHashMap.newKeySet();
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(
          1, Threads.daemons("railyard-scale-in-"), new ThreadPoolExecutor.DiscardPolicy());

  private ScaleIn(SparkContext context) {
    tracker = (MapOutputTrackerMaster) context.env().mapOutputTracker();
    monitor = context.executorAllocationManager().get().executorMonitor();
  }

  /** Returns null without dynamic allocation. */
  static @Nullable ScaleIn start(SparkContext context) {
    if (context.executorAllocationManager().isEmpty()) {
      return null;
    }
    ScaleIn listener = new ScaleIn(context);
    // The monitor's own queue, so that it has heard of every output before this has.
    context.listenerBus().addToManagementQueue(listener);
    return listener;
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    Option<Object> shuffle = event.stageInfo().shuffleDepId();
    if (shuffle.isDefined()) {
      shuffleOfStage.put(event.stageInfo().stageId(), (Integer) shuffle.get());
    }
  }

  /** So that executors can go while a stage waits for its last tasks. */
  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    review(shuffleOfStage.get(event.stageId()));
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    review(shuffleOfStage.remove(event.stageInfo().stageId()));
  }

  /** Spark registers an output just after it has posted the task's end. */
  private void review(@Nullable Integer shuffleId) {
    if (shuffleId != null && due.add(shuffleId)) {
      var unused = timer.schedule(() -> releaseIfSafe(shuffleId), 1, SECONDS);
    }
  }

  private void releaseIfSafe(int shuffleId) {
    due.remove(shuffleId);
    Option<ShuffleStatus> shuffle = tracker.shuffleStatuses().get(shuffleId);
    if (shuffle.isDefined() && isSafe(shuffle.get())) {
      monitor.shuffleCleaned(shuffleId);
    }
  }

  private static boolean isSafe(ShuffleStatus shuffle) {
    return shuffle.withMapStatuses(
        statuses ->
            Arrays.stream(statuses)
                .allMatch(status -> status == null || Locations.isBackedUp(status.location())));
  }

  void stop() {
    timer.shutdownNow();
  }
}
