package io.railyard.spark;

import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.conf.OtherManagers;
import io.railyard.spark.runtime.SparkSettings;
import io.railyard.spark.sort.plan.SortRule;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.runtime.BoxedUnit;

/**
 * Name this class in {@code spark.sql.extensions}, and Railyard does the sorts that follow a
 * shuffle. On a Spark release that it cannot link against, it logs why and changes nothing.
 */
public final class RailyardExtensions implements SparkSessionExtensionsProvider {
  private static final Logger LOG = LoggerFactory.getLogger(RailyardExtensions.class);

  /** Spark calls this. */
  public RailyardExtensions() {}

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    SparkEnv env = SparkEnv.get();
    if (env != null) {
      // Under another shuffle manager, this is the only code of Railyard's that runs.
      OtherManagers.ignoredBackupWarning(SparkSettings.entries(env.conf())).ifPresent(LOG::warn);
    }
    if (SparkCompat.allowsSort()) {
      SortRule.inject(extensions);
    }
    return BoxedUnit.UNIT;
  }
}
