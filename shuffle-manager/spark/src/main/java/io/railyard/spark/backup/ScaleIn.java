package io.railyard.spark.backup;

import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.metrics.Counters;
import io.railyard.spark.metrics.ExecutorReport;
import io.railyard.transport.util.Deadline;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntConsumer;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.scheduler.dynalloc.ExecutorMonitor;
import scala.Option;

/**
 * Lets dynamic allocation remove executors whose outputs are backed up. Spark keeps an executor as
 * long as it has outputs of a live shuffle, so this class tells Spark's monitor to forget each
 * shuffle whose outputs are all backed up. Other shuffles still keep their executors alive.
 *
 * <p>This listener runs on the thread of Spark's {@link ExecutorMonitor}, and gets each event just
 * after the monitor. So the monitor is never told to forget an output that this listener has not
 * yet seen.
 */
final class ScaleIn extends SparkListener {
  /** Forgetting a shuffle visits every executor, which is too slow to do after every task. */
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  private final IntConsumer release;
  private final Map<Integer, MapStage> running = new HashMap<>();
  private Deadline nextReview = Deadline.after(INTERVAL);

  private static final class MapStage {
    final int shuffleId;
    boolean missedAnUpload;
    boolean hasNewOutputs;

    MapStage(int shuffleId) {
      this.shuffleId = shuffleId;
    }
  }

  /**
   * {@code release} receives the id of each shuffle whose stage has backed up all of its outputs so
   * far.
   */
  ScaleIn(IntConsumer release) {
    this.release = release;
  }

  /** Does nothing without dynamic allocation. */
  static void start(SparkContext context) {
    if (context.executorAllocationManager().isDefined()) {
      MapOutputTrackerMaster tracker = (MapOutputTrackerMaster) context.env().mapOutputTracker();
      ExecutorMonitor monitor = context.executorAllocationManager().get().executorMonitor();
      IntConsumer release =
          shuffleId -> {
            // Ask the tracker too: it may lack the latest task's output, but it knows the outputs
            // of earlier stages.
            if (tracker.shuffleStatuses().get(shuffleId).exists(ScaleIn::isBackedUp)) {
              SparkCompat.forgetShuffle(monitor, shuffleId);
            }
          };
      context.listenerBus().addToManagementQueue(new ScaleIn(release));
    }
  }

  private static boolean isBackedUp(ShuffleStatus shuffle) {
    return shuffle.withMapStatuses(
        statuses ->
            Arrays.stream(statuses)
                .allMatch(
                    status -> status == null || BackupLocations.isBackedUp(status.location())));
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    Option<Object> shuffle = event.stageInfo().shuffleDepId();
    if (shuffle.isDefined()) {
      submitted(event.stageInfo().stageId(), (Integer) shuffle.get());
    }
  }

  void submitted(int stageId, int shuffleId) {
    running.put(stageId, new MapStage(shuffleId));
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    TaskInfo task = event.taskInfo();
    if (task.successful() && running.containsKey(event.stageId())) {
      boolean backedUp =
          SparkCompat.<AccumulableInfo>sequence(task, "accumulables")
              .exists(update -> update.name().contains(Counters.PREFIX + ExecutorReport.BACKED_UP));
      written(event.stageId(), backedUp);
    }
  }

  void written(int stageId, boolean backedUp) {
    MapStage stage = running.get(stageId);
    if (stage != null) {
      stage.missedAnUpload |= !backedUp;
      stage.hasNewOutputs = true;
    }
    reviewIfDue();
  }

  /**
   * Reviews on heartbeats too, so that executors can be released while a stage waits for its last
   * tasks.
   */
  @Override
  public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate event) {
    reviewIfDue();
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    completed(event.stageInfo().stageId());
  }

  void completed(int stageId) {
    MapStage stage = running.remove(stageId);
    if (stage != null) {
      review(stage);
    }
  }

  private void reviewIfDue() {
    if (nextReview.passed()) {
      nextReview = Deadline.after(INTERVAL);
      running.values().forEach(this::review);
    }
  }

  private void review(MapStage stage) {
    if (stage.hasNewOutputs && !stage.missedAnUpload) {
      release.accept(stage.shuffleId);
    }
    stage.hasNewOutputs = false;
  }
}
