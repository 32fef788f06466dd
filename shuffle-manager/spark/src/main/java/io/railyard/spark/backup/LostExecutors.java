package io.railyard.spark.backup;

import java.util.Set;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.storage.BlockManagerId;
import scala.collection.Map;

/** Does for the outputs of lost executors what Spark leaves undone once storage is "reliable". */
final class LostExecutors {
  /** Owners that are no executors: decommissioning's fallback storage, and the backup. */
  private static final Set<String> LASTING = Set.of("fallback", Locations.BACKUP.executorId());

  private final TaskSchedulerImpl scheduler;
  private final MapOutputTrackerMaster tracker;
  private final boolean shuffleService;

  LostExecutors(SparkContext context) {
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
   * Moves backed-up outputs to the backup's location, where the loss of their host does not touch
   * them, and removes the others.
   */
  void settleOutputs() {
    // Each running stage asks too, under this lock. The DAG scheduler asks next, without it.
    if (Thread.holdsLock(scheduler)) {
      return;
    }
    Map<String, ?> live = live();
    boolean removed = false;
    for (var each = tracker.shuffleStatuses().iterator(); each.hasNext(); ) {
      removed |= settle(each.next()._2(), live);
    }
    if (removed) {
      tracker.incrementEpoch();
    }
  }

  private boolean settle(ShuffleStatus shuffle, Map<String, ?> live) {
    // The serialized statuses stay as they are, since readers find the backup from the old location
    // too. Dropping them would destroy a broadcast, and fail any task that is fetching it.
    boolean anyLost =
        shuffle.withMapStatuses(
            statuses -> {
              boolean unsafe = false;
              for (MapStatus status : statuses) {
                if (status != null && isLost(status.location(), live)) {
                  if (Locations.isBackedUp(status.location())) {
                    status.updateLocation(Locations.BACKUP);
                  } else {
                    unsafe = !shuffleService;
                  }
                }
              }
              return unsafe;
            });
    if (anyLost) {
      shuffle.removeOutputsByFilter(location -> isLost(location, live));
    }
    return anyLost;
  }

  private static boolean isLost(BlockManagerId location, Map<String, ?> live) {
    return !live.contains(location.executorId()) && !LASTING.contains(location.executorId());
  }
}
