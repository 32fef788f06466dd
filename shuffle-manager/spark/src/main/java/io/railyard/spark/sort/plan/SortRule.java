package io.railyard.spark.sort.plan;

import io.railyard.spark.conf.SparkValues;
import io.railyard.spark.sort.rows.RowOrder;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Replaces Spark's sort with Railyard's in the stages that read a shuffle. Spark's own rules look
 * for {@code SortExec}, so this rule runs at the last extension point, just before code generation.
 */
public final class SortRule extends Rule<SparkPlan> {
  private SortRule() {}

  public static void inject(SparkSessionExtensions extensions) {
    extensions.injectColumnar(
        session ->
            new ColumnarRule() {
              @Override
              public Rule<SparkPlan> postColumnarTransitions() {
                return new SortRule();
              }
            });
  }

  @Override
  public SparkPlan apply(SparkPlan plan) {
    return plan.exists(SortExec.class::isInstance) && isOn() ? swap(plan) : plan;
  }

  /** A session's settings include the application's. */
  private boolean isOn() {
    return conf().enableRadixSort()
        && SparkValues.isEnabledIn(
            CollectionConverters.asJava(conf().getAllConfs()), System.getenv());
  }

  private static SparkPlan swap(SparkPlan plan) {
    SparkPlan node = plan.mapChildren(SortRule::swap);
    if (node.getClass() != SortExec.class) {
      return node;
    }
    SortExec sort = (SortExec) node;
    if (!readsShuffle(sort.child())
        || !new RowOrder(sort.sortOrder(), sort.output()).hasRadixKeys()) {
      return node;
    }
    SparkPlan ours = new RailyardSortExec(sort.sortOrder(), sort.global(), sort.child());
    ours.copyTagsFrom(node);
    return ours;
  }

  private static boolean readsShuffle(SparkPlan plan) {
    return plan instanceof ShuffleQueryStageExec
        || plan instanceof ShuffleExchangeLike
        || (!(plan instanceof Exchange) && plan.children().exists(SortRule::readsShuffle));
  }
}
