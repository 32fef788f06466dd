package io.railyard.rig;

import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a job returned, and what its tasks reported.
 *
 * @param totals accumulators by name, summed over the tasks that succeeded
 * @param failures Spark's account of each task that failed
 * @param attempts what its stages took
 */
public record Outcome<T>(
    T value, Duration time, Map<String, Long> totals, List<String> failures, Attempts attempts)
    implements Serializable {
  private static final String BYTES = "railyard.bytes.";

  /**
   * The attempts of a job's stages.
   *
   * @param repeated how many were not their stage's first
   * @param mostFailed the most that failed in any one stage, which Spark limits to four
   */
  public record Attempts(int repeated, int mostFailed) implements Serializable {}

  /** The bytes that each lane carried, without the lanes that carried none. */
  public Map<String, Long> bytesByLane() {
    Map<String, Long> lanes = new TreeMap<>();
    totals.forEach(
        (name, total) -> {
          if (name.startsWith(BYTES) && total > 0) {
            lanes.put(name.substring(BYTES.length()), total);
          }
        });
    return lanes;
  }

  public long total(String accumulator) {
    return totals.getOrDefault(accumulator, 0L);
  }

  /** One of Spark's own shuffle metrics, such as {@code write.bytesWritten}. */
  public long shuffle(String metric) {
    return total("internal.metrics.shuffle." + metric);
  }
}
