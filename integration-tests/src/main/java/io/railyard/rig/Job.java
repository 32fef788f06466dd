package io.railyard.rig;

import java.io.Serializable;
import org.apache.spark.sql.SparkSession;

/** Runs in a cluster's driver. It travels there serialized, and so does its result. */
public interface Job<T> extends Serializable {
  T run(SparkSession spark) throws Exception;
}
