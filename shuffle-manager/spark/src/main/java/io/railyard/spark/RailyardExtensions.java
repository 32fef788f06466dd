package io.railyard.spark;

import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.sql.SortRule;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/**
 * Name this class in {@code spark.sql.extensions}, and Railyard does the sorts that follow a
 * shuffle. On a Spark release that it cannot link against, it logs why and changes nothing.
 */
public final class RailyardExtensions implements SparkSessionExtensionsProvider {
  /** Spark calls this. */
  public RailyardExtensions() {}

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    if (SparkCompat.allowsSort()) {
      SortRule.inject(extensions);
    }
    return BoxedUnit.UNIT;
  }
}
