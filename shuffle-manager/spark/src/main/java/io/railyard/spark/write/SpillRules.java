package io.railyard.spark.write;

import io.railyard.spark.compat.SpillThresholds;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.sort.BypassMergeSortShuffleHandle;

/**
 * When a map task's buffer goes to disk though memory would be granted. It follows the writer that
 * Spark would have used.
 *
 * @param sorts whether that is one of its sorting writers, which hold records and report spills
 */
public record SpillRules(boolean sorts, long maxRecords, long maxBytes) {
  /** Less than the buffers that Spark's bypass writer keeps open for a partition. */
  private static final long PARTITION_BYTES = 64 << 10;

  private static final long LEAST_BYTES = 1 << 20;

  /** A job that fits a heap with Spark's writers must fit one that is a tenth larger. */
  private static final int SHARE = 16;

  public static SpillRules of(SparkConf conf, BaseShuffleHandle<?, ?, ?> stock) {
    SpillThresholds thresholds = SpillThresholds.of(conf);
    return stock instanceof BypassMergeSortShuffleHandle
        ? new SpillRules(/* sorts= */ false, Long.MAX_VALUE, Long.MAX_VALUE)
        : new SpillRules(/* sorts= */ true, thresholds.records(), thresholds.bytes());
  }

  /**
   * The bypass writer holds no records, so a job may be using the pool's memory itself, or keeping
   * cached blocks there. In its place, all writers together take only a small share.
   *
   * @param pool the size of the heap, or of Spark's off-heap pool
   */
  long bytes(long pool, int writers, int partitions) {
    return sorts
        ? maxBytes
        : Math.max(pool / SHARE / writers, Math.max(LEAST_BYTES, partitions * PARTITION_BYTES));
  }
}
