package io.railyard.rig;

import java.io.Serializable;
import org.apache.spark.sql.SparkSession;

/** Code to run in a cluster's driver. Both the job and its result are serialized. */
public interface Job<T> extends Serializable {
  T run(SparkSession spark) throws Exception;
}
