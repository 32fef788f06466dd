package io.railyard.spark.backup;

import io.railyard.spark.conf.SparkValues;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.ShuffleDataIOUtils;
import org.apache.spark.shuffle.api.ShuffleDataIO;
import org.apache.spark.shuffle.api.ShuffleDriverComponents;
import org.apache.spark.shuffle.api.ShuffleExecutorComponents;

/**
 * Tells Spark's scheduler that map outputs outlive their executor, which only a {@code
 * ShuffleDataIO} plugin can do. Spark creates the shuffle manager first, and the manager wraps the
 * configured plugin in this class, so users need not configure it.
 */
public final class BackupDataIO implements ShuffleDataIO {
  private final SparkConf conf;
  private final ShuffleDataIO wrapped;

  public BackupDataIO(SparkConf conf) {
    this.conf = conf;
    wrapped = ShuffleDataIOUtils.loadShuffleDataIO(unwrap(conf.clone()));
  }

  /** Wraps the configured plugin. Call it on the driver, before Spark loads the plugin. */
  public static void install(SparkConf conf) {
    String configured = unwrap(conf).get(SparkValues.DATA_IO, SparkValues.DEFAULT_DATA_IO);
    conf.set(SparkValues.WRAPPED_DATA_IO, configured);
    conf.set(SparkValues.DATA_IO, BackupDataIO.class.getName());
  }

  private static SparkConf unwrap(SparkConf conf) {
    if (conf.contains(SparkValues.WRAPPED_DATA_IO)) {
      conf.set(SparkValues.DATA_IO, conf.get(SparkValues.WRAPPED_DATA_IO));
      conf.remove(SparkValues.WRAPPED_DATA_IO);
    }
    return conf;
  }

  /**
   * Only an executor that starts before {@link #driver} has restored the setting loads this class.
   */
  @Override
  public ShuffleExecutorComponents executor() {
    return wrapped.executor();
  }

  @Override
  public ShuffleDriverComponents driver() {
    return new BackupDriver(unwrap(conf), wrapped.driver());
  }
}
