package io.railyard.spark.sql;

import io.railyard.spark.rowsort.RowOrder;
import io.railyard.spark.rowsort.RowSorter;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Map;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag$;

/**
 * Stands where Spark's {@code SortExec} stood, with its arguments and its metrics. It does by hand
 * what Scala does for a case class, on which copying a plan and reusing an exchange depend.
 */
public final class RailyardSortExec extends SparkPlan {
  private static final long serialVersionUID = 1;
  private static final String TIME = "sortTime";
  private static final String PEAK = "peakMemory";
  private static final String SPILLED = "spillSize";

  /** Spark's mark for a metric that a task did not set. */
  private static final long UNSET = -1;

  private final Seq<SortOrder> sortOrder;
  private final boolean global;
  private final SparkPlan child;

  /** Made on first use, since most copies of a plan never run. */
  private @Nullable Map<String, SQLMetric> metrics;

  /** Each task has its own copy of the plan, which the operators above the sort share. */
  private transient @Nullable RowSorter sorter;

  /** Spark copies a node through its only public constructor. */
  public RailyardSortExec(Seq<SortOrder> sortOrder, boolean global, SparkPlan child) {
    this.sortOrder = sortOrder;
    this.global = global;
    this.child = child;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    // The tasks must get the accumulators that the driver knows.
    var unused = metrics();
    RowOrder order = new RowOrder(sortOrder, output());
    Function1<Iterator<InternalRow>, Iterator<InternalRow>> sort =
        (Function1<Iterator<InternalRow>, Iterator<InternalRow>> & Serializable)
            input -> new Sorted(order, input);
    return child
        .execute()
        .mapPartitionsInternal(sort, false, ClassTag$.MODULE$.apply(InternalRow.class));
  }

  /** A merge join calls this when it needs no more rows. */
  @Override
  public void cleanupResources() {
    if (sorter != null) {
      sorter.close();
    }
    super.cleanupResources();
  }

  @Override
  public synchronized Map<String, SQLMetric> metrics() {
    if (metrics == null) {
      SparkContext context = sparkContext();
      metrics =
          new Map.Map3<>(
              TIME, SQLMetrics.createTimingMetric(context, "sort time", UNSET),
              PEAK, SQLMetrics.createSizeMetric(context, "peak memory", UNSET),
              SPILLED, SQLMetrics.createSizeMetric(context, "spill size", UNSET));
    }
    return metrics;
  }

  @Override
  public Seq<Attribute> output() {
    return child.output();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return sortOrder;
  }

  @Override
  public Partitioning outputPartitioning() {
    return child.outputPartitioning();
  }

  @Override
  public Seq<Distribution> requiredChildDistribution() {
    return new SortExec(sortOrder, global, child, 0).requiredChildDistribution();
  }

  @Override
  public Seq<SparkPlan> children() {
    return CollectionConverters.asScala(List.of(child)).toList();
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return new RailyardSortExec(sortOrder, global, children.head());
  }

  private List<Object> arguments() {
    return List.of(sortOrder, global, child);
  }

  @Override
  public int productArity() {
    return arguments().size();
  }

  @Override
  public Object productElement(int index) {
    return arguments().get(index);
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof RailyardSortExec;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RailyardSortExec sort && arguments().equals(sort.arguments());
  }

  @Override
  public int hashCode() {
    return arguments().hashCode();
  }

  /** Sorts when the first row is wanted, which a join with an empty side never does. */
  private final class Sorted extends AbstractIterator<InternalRow> {
    private final RowSorter own;
    private Iterator<InternalRow> rows;
    private boolean sorted;

    Sorted(RowOrder order, Iterator<InternalRow> input) {
      own = new RowSorter(order, TaskContext.get(), longMetric(SPILLED)::add);
      sorter = own;
      rows = input;
    }

    private Iterator<InternalRow> rows() {
      if (!sorted) {
        rows = own.sort(rows);
        sorted = true;
        longMetric(TIME).add(own.sortTime().toMillis());
        longMetric(PEAK).add(own.peakBytes());
        longMetric(SPILLED).add(0L);
      }
      return rows;
    }

    @Override
    public boolean hasNext() {
      if (!own.isClosed() && rows().hasNext()) {
        return true;
      }
      own.close();
      return false;
    }

    @Override
    public InternalRow next() {
      return rows().next();
    }
  }
}
