package io.railyard.spark.backup;

import io.railyard.spark.compat.SparkCompat;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.storage.RDDInfo;
import scala.Option;

/** Remembers which stages have written each live shuffle. Thread-safe. */
final class MapStages extends SparkListener {
  private final Map<Integer, Set<Integer>> stagesByShuffle = new ConcurrentHashMap<>();
  private final Map<Integer, Boolean> runningByBarrierShuffle = new ConcurrentHashMap<>();

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    StageInfo stage = event.stageInfo();
    if (stage.shuffleDepId().isDefined()) {
      int shuffleId = (Integer) stage.shuffleDepId().get();
      stagesByShuffle
          .computeIfAbsent(shuffleId, unused -> ConcurrentHashMap.newKeySet())
          .add(stage.stageId());
      if (SparkCompat.<RDDInfo>sequence(stage, "rddInfos").exists(RDDInfo::isBarrier)) {
        runningByBarrierShuffle.put(shuffleId, true);
      }
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    Option<Object> shuffleId = event.stageInfo().shuffleDepId();
    if (shuffleId.isDefined()) {
      runningByBarrierShuffle.replace((Integer) shuffleId.get(), false);
    }
  }

  /** Whether a barrier stage writes that shuffle, and is not running now. */
  boolean isInactiveBarrierShuffle(int shuffleId) {
    return !runningByBarrierShuffle.getOrDefault(shuffleId, true);
  }

  /** Forgets a shuffle, and returns the ids of its stages. */
  Set<Integer> remove(int shuffleId) {
    runningByBarrierShuffle.remove(shuffleId);
    return Objects.requireNonNullElse(stagesByShuffle.remove(shuffleId), Set.of());
  }
}
