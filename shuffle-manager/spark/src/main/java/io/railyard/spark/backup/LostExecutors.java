package io.railyard.spark.backup;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.spark.FetchFailed;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.Schedulable;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.TaskSetManager;
import org.apache.spark.scheduler.cluster.StandaloneSchedulerBackend;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.immutable.Map;

/**
 * Does for the outputs of lost executors what Spark leaves undone once storage is "reliable". Where
 * the backup cannot replace them, it leaves the scheduler in the state it would have without one.
 */
final class LostExecutors extends SparkListener {
  /** The owner's id for outputs in decommissioning's fallback storage, which is never lost. */
  private static final String FALLBACK_STORAGE = "fallback";

  /** With the shuffle service, only the executor that a failure names has lost its files. */
  private record FailedAttempt(int stageId, int attempt, String executorId) {}

  // Only the listener's thread uses it.
  private final Set<FailedAttempt> handled = new HashSet<>();

  private final TaskSchedulerImpl scheduler;
  private final MapOutputTrackerMaster tracker;
  private final boolean shuffleService;
  private final MapStages stages;
  private final BooleanSupplier storeAnswers;

  LostExecutors(SparkContext context, MapStages stages, BooleanSupplier storeAnswers) {
    this.stages = stages;
    this.storeAnswers = storeAnswers;
    scheduler = (TaskSchedulerImpl) context.taskScheduler();
    tracker = (MapOutputTrackerMaster) context.env().mapOutputTracker();
    shuffleService = context.env().blockManager().externalShuffleServiceEnabled();
  }

  boolean isGone(String executorId) {
    return !live().contains(executorId);
  }

  /**
   * The backend's list would not do: on YARN and Kubernetes it keeps a lost executor until it has
   * learnt why.
   */
  private Map<String, ?> live() {
    return scheduler.runningTasksByExecutors();
  }

  /**
   * Answers Spark's question at the loss of an executor. Each running stage asks first, under the
   * task scheduler's lock, and repeats that executor's finished maps if told false. The DAG
   * scheduler asks next, without the lock, and forgets that executor's outputs if told false.
   */
  boolean outputsSurvive() {
    if (Thread.holdsLock(scheduler)) {
      return keepTheirOutputs(scheduler.rootPool(), live());
    }
    settleOutputs();
    return true;
  }

  /** The pool's sorted queue would leave out the stages whose tasks have all been started. */
  private boolean keepTheirOutputs(Schedulable stages, Map<String, ?> live) {
    return stages instanceof TaskSetManager stage
        ? keepsItsOutputs(stage, live)
        : stages.schedulableQueue().stream().allMatch(child -> keepTheirOutputs(child, live));
  }

  /** A barrier stage that ended with an output missing would be submitted in part, and hang. */
  private boolean keepsItsOutputs(TaskSetManager stage, Map<String, ?> live) {
    Option<Object> shuffleId = stage.taskSet().shuffleId();
    if (stage.isZombie() || shuffleId.isEmpty()) {
      return true;
    }
    for (var tasks = stage.taskInfos().valuesIterator(); tasks.hasNext(); ) {
      TaskInfo task = tasks.next();
      if (task.successful() && !live.contains(task.executorId())) {
        // It is null too while the task's result is on its way to the DAG scheduler.
        BlockManagerId location = location((Integer) shuffleId.get(), task.partitionId());
        if (stage.isBarrier() || location == null || isLostForGood(location, live)) {
          return false;
        }
      }
    }
    return true;
  }

  private @Nullable BlockManagerId location(int shuffleId, int mapIndex) {
    Option<ShuffleStatus> shuffle = tracker.shuffleStatuses().get(shuffleId);
    MapStatus status =
        shuffle.isEmpty() ? null : shuffle.get().withMapStatuses(statuses -> statuses[mapIndex]);
    return status == null ? null : status.location();
  }

  private void settleOutputs() {
    Map<String, ?> live = live();
    // Only a standalone master makes Spark forget a host. Elsewhere the service stays reachable.
    boolean moves = !shuffleService || scheduler.backend() instanceof StandaloneSchedulerBackend;
    AtomicBoolean missedAnUpload = new AtomicBoolean();
    Consumer<MapStatus> settle =
        status -> {
          BlockManagerId location = status.location();
          if (isLostForGood(location, live)) {
            missedAnUpload.set(true);
          } else if (moves && isLost(location, live)) {
            // The serialized statuses stay as they are, since the old location finds the backup
            // too. Dropping them would destroy a broadcast, and fail any task that is fetching it.
            status.updateLocation(BackupLocations.moved(location));
          }
        };
    tracker.shuffleStatuses().valuesIterator().foreach(shuffle -> forEachStatus(shuffle, settle));
    if (shuffleService || !missedAnUpload.get()) {
      return;
    }
    // The missing outputs may fail one stage attempt. A store that is still down would fail
    // another.
    boolean trusted = storeAnswers.getAsBoolean();
    forget(location -> trusted ? isLostForGood(location, live) : isLost(location, live));
  }

  /**
   * The backup has failed a task, or the task cannot read it. Spark forgets only the executor that
   * the failure names, so each further lost executor could cost the stage another attempt.
   */
  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    if (event.reason() instanceof FetchFailed failure
        && failure.bmAddress() != null
        && BackupLocations.isBackedUp(failure.bmAddress())) {
      String named = shuffleService ? failure.bmAddress().executorId() : "";
      // Thousands of tasks can fail alike, and each pass visits every output.
      if (handled.add(new FailedAttempt(event.stageId(), event.stageAttemptId(), named))) {
        Map<String, ?> live = live();
        forget(
            location ->
                isLost(location, live) && (named.isEmpty() || location.executorId().equals(named)));
      }
    }
  }

  /** Spark sends the shuffle service its deletes at the locations of a removed shuffle. */
  void restoreLocations(int shuffleId) {
    Option<ShuffleStatus> shuffle = tracker.shuffleStatuses().get(shuffleId);
    if (shuffleService && shuffle.isDefined()) {
      forEachStatus(
          shuffle.get(),
          status -> status.updateLocation(BackupLocations.original(status.location())));
    }
  }

  private void forget(Predicate<BlockManagerId> unwanted) {
    for (var each = tracker.shuffleStatuses().iterator(); each.hasNext(); ) {
      var entry = each.next();
      ShuffleStatus shuffle = entry._2();
      shuffle.removeOutputsByFilter(unwanted::test);
      // Spark would submit only the missing tasks, and they would wait at the barrier for ever.
      if (stages.isEndedBarrier((Integer) entry._1())
          && shuffle.numAvailableMapOutputs() < shuffle.mapStatuses().length) {
        shuffle.removeOutputsByFilter(location -> true);
      }
    }
    tracker.incrementEpoch();
  }

  private static boolean forEachStatus(ShuffleStatus shuffle, Consumer<MapStatus> action) {
    return shuffle.withMapStatuses(
        statuses -> {
          Arrays.stream(statuses).filter(Objects::nonNull).forEach(action);
          return true;
        });
  }

  private static boolean isLostForGood(BlockManagerId location, Map<String, ?> live) {
    return !BackupLocations.isBackedUp(location) && isLost(location, live);
  }

  private static boolean isLost(BlockManagerId location, Map<String, ?> live) {
    return !live.contains(location.executorId()) && !location.executorId().equals(FALLBACK_STORAGE);
  }
}
