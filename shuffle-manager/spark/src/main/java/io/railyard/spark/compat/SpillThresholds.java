package io.railyard.spark.compat;

import org.apache.spark.SparkConf;

/**
 * The number of records and of bytes at which Spark's sorters spill, even if more memory is
 * available.
 */
public record SpillThresholds(long records, long bytes) {
  private static final String SPILL = "spark.shuffle.spill.";

  public static SpillThresholds of(SparkConf conf) {
    return new SpillThresholds(
        conf.getLong(SPILL + "numElementsForceSpillThreshold", Long.MAX_VALUE),
        conf.getSizeAsBytes(SPILL + "maxSizeInBytesForSpillThreshold", Long.MAX_VALUE));
  }
}
