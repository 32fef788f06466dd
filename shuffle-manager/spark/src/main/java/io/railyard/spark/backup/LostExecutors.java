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
 * Handles the map outputs of lost executors, which Spark no longer does once a plugin declares its
 * storage reliable. For outputs that the backup cannot replace, it leaves the scheduler in the
 * state that it would be in without a backup.
 */
final class LostExecutors extends SparkListener {

  /**
   * Identifies a fetch failure that has been handled. {@code executorId} is empty unless the
   * shuffle service is on, in which case only the executor that a failure names has lost its files.
   */
  private record FailedAttempt(int stageId, int attempt, String executorId) {}

  // Only the listener's thread uses it.
  private final Set<FailedAttempt> handled = new HashSet<>();

  private final TaskSchedulerImpl scheduler;
  private final MapOutputTrackerMaster tracker;
  private final boolean shuffleService;
  private final MapStages stages;
  private final BooleanSupplier storageIsReachable;

  LostExecutors(SparkContext context, MapStages stages, BooleanSupplier storageIsReachable) {
    this.stages = stages;
    this.storageIsReachable = storageIsReachable;
    scheduler = (TaskSchedulerImpl) context.taskScheduler();
    tracker = (MapOutputTrackerMaster) context.env().mapOutputTracker();
    shuffleService = context.env().blockManager().externalShuffleServiceEnabled();
  }

  boolean isGone(String executorId) {
    return !live().contains(executorId);
  }

  /**
   * The live executors, by id. The scheduler backend's list is not used, because on YARN and
   * Kubernetes it keeps a lost executor until the reason for the loss is known.
   */
  private Map<String, ?> live() {
    return scheduler.runningTasksByExecutors();
  }

  /**
   * Answers {@code supportsReliableStorage}, which Spark calls when it loses an executor. Each
   * running stage calls first, under the task scheduler's lock, and on false reruns the map tasks
   * that finished on that executor. The DAG scheduler calls next, without the lock, and on false
   * would forget all of that executor's outputs. It always gets true, after the outputs have been
   * updated here.
   */
  boolean outputsSurvive() {
    if (Thread.holdsLock(scheduler)) {
      return allStagesKeepOutputs(scheduler.rootPool(), live());
    }
    relocateOrForgetOutputs();
    return true;
  }

  /**
   * Walks the pool recursively, because its sorted queue omits stages whose tasks have all started.
   */
  private boolean allStagesKeepOutputs(Schedulable stages, Map<String, ?> live) {
    return stages instanceof TaskSetManager stage
        ? stageKeepsOutputs(stage, live)
        : stages.schedulableQueue().stream().allMatch(child -> allStagesKeepOutputs(child, live));
  }

  /**
   * Whether the outputs that this stage wrote on lost executors are all backed up. A barrier stage
   * never keeps such outputs: if it ended with one missing, Spark would resubmit only some of its
   * tasks, and they would hang.
   */
  private boolean stageKeepsOutputs(TaskSetManager stage, Map<String, ?> live) {
    Option<Object> shuffleId = stage.taskSet().shuffleId();
    if (stage.isZombie() || shuffleId.isEmpty()) {
      return true;
    }
    for (var tasks = stage.taskInfos().valuesIterator(); tasks.hasNext(); ) {
      TaskInfo task = tasks.next();
      if (task.successful() && !live.contains(task.executorId())) {
        // The location is also null while the task's result is on its way to the DAG scheduler.
        BlockManagerId location = location((Integer) shuffleId.get(), task.partitionId());
        if (stage.isBarrier() || location == null || isLostWithoutBackup(location, live)) {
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

  private void relocateOrForgetOutputs() {
    Map<String, ?> live = live();
    // With the shuffle service, only a standalone master makes Spark forget a whole host. Under
    // other cluster managers the service stays reachable, so locations need not move.
    boolean moves = !shuffleService || scheduler.backend() instanceof StandaloneSchedulerBackend;
    AtomicBoolean missedAnUpload = new AtomicBoolean();
    Consumer<MapStatus> relocate =
        status -> {
          BlockManagerId location = status.location();
          if (isLostWithoutBackup(location, live)) {
            missedAnUpload.set(true);
          } else if (moves && isLost(location, live)) {
            // Keep the cached serialized statuses, since the old location also leads to the backup.
            // Invalidating them would destroy a broadcast, and fail any task that is fetching it.
            status.updateLocation(BackupLocations.moved(location));
          }
        };
    tracker.shuffleStatuses().valuesIterator().foreach(shuffle -> forEachStatus(shuffle, relocate));
    if (shuffleService || !missedAnUpload.get()) {
      return;
    }
    // Outputs without a backup may already cost one stage attempt. If the backup storage is still
    // down, it would cost a second, so in that case forget the backed-up outputs too.
    boolean reachable = storageIsReachable.getAsBoolean();
    forget(location -> reachable ? isLostWithoutBackup(location, live) : isLost(location, live));
  }

  /**
   * Handles a fetch failure for a backed-up output, which means that the task could not read the
   * backup. Spark forgets only the outputs of the executor that the failure names, so each other
   * lost executor could cost the stage another attempt. Without the shuffle service, this forgets
   * the outputs of all lost executors at once.
   */
  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    if (event.reason() instanceof FetchFailed failure
        && failure.bmAddress() != null
        && BackupLocations.isBackedUp(failure.bmAddress())) {
      String named = shuffleService ? failure.bmAddress().executorId() : "";
      // Handle each failure once: thousands of tasks can fail alike, and each pass visits every
      // output.
      if (handled.add(new FailedAttempt(event.stageId(), event.stageAttemptId(), named))) {
        Map<String, ?> live = live();
        forget(
            location ->
                isLost(location, live) && (named.isEmpty() || location.executorId().equals(named)));
      }
    }
  }

  /**
   * Restores the real hosts in a shuffle's locations, because Spark sends its deletes to the
   * shuffle services on those hosts when it removes the shuffle.
   */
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
      // Rerun a barrier stage whole. Spark would submit only the missing tasks, and they would wait
      // at the barrier forever.
      if (stages.isInactiveBarrierShuffle((Integer) entry._1())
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

  private static boolean isLostWithoutBackup(BlockManagerId location, Map<String, ?> live) {
    return !BackupLocations.isBackedUp(location) && isLost(location, live);
  }

  private static boolean isLost(BlockManagerId location, Map<String, ?> live) {
    return !live.contains(location.executorId())
        && !location.executorId().equals(BackupLocations.FALLBACK_STORAGE);
  }
}
