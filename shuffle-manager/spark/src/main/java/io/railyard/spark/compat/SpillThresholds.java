package io.railyard.spark.compat;

import org.apache.spark.SparkConf;

/** How much Spark's sorters hold before they spill, though memory would be granted. */
public record SpillThresholds(long records, long bytes) {
  private static final String SPILL = "spark.shuffle.spill.";

  public static SpillThresholds of(SparkConf conf) {
    return new SpillThresholds(
        conf.getLong(SPILL + "numElementsForceSpillThreshold", Long.MAX_VALUE),
        conf.getSizeAsBytes(SPILL + "maxSizeInBytesForSpillThreshold", Long.MAX_VALUE));
  }
}
