package io.railyard.spark.backup;

import io.railyard.spark.conf.SparkValues;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.ShuffleDataIOUtils;
import org.apache.spark.shuffle.api.ShuffleDataIO;
import org.apache.spark.shuffle.api.ShuffleDriverComponents;
import org.apache.spark.shuffle.api.ShuffleExecutorComponents;

/**
 * Only a plugin of this kind can tell Spark's scheduler that outputs outlive their executor. The
 * manager is made first, and puts this one around the configured one, so a user need not name it.
 */
public final class BackupDataIO implements ShuffleDataIO {
  private final SparkConf conf;
  private final ShuffleDataIO wrapped;

  public BackupDataIO(SparkConf conf) {
    this.conf = conf;
    wrapped = ShuffleDataIOUtils.loadShuffleDataIO(unwrap(conf.clone()));
  }

  /** On the driver, before Spark loads the plugin. */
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

  /** Only an executor that started very early is told of this class. */
  @Override
  public ShuffleExecutorComponents executor() {
    return wrapped.executor();
  }

  @Override
  public ShuffleDriverComponents driver() {
    return new BackupDriver(unwrap(conf), wrapped.driver());
  }
}
