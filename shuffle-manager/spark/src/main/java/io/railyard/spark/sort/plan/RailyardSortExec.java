package io.railyard.spark.sort.plan;

import static java.util.Objects.requireNonNull;

import io.railyard.spark.sort.rows.RowOrder;
import io.railyard.spark.sort.rows.RowSorter;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.AttributeSet$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.BlockingOperatorWithCodegen;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnaryExecNode;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.collection.Iterator;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Map;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag$;

/**
 * Replaces Spark's {@code SortExec}, with the same arguments, metrics and role in whole-stage code
 * generation. It implements by hand the methods that Scala generates for a case class, because
 * Spark needs them to copy a plan and to reuse an exchange.
 */
public final class RailyardSortExec extends SparkPlan
    implements UnaryExecNode, BlockingOperatorWithCodegen {
  private static final long serialVersionUID = 1;
  private static final String TIME = "sortTime";
  private static final String PEAK = "peakMemory";
  private static final String SPILLED = "spillSize";

  /** Spark's value for a metric that a task did not set. */
  private static final long UNSET = -1;

  private final Seq<SortOrder> sortOrder;
  private final boolean global;
  private final SparkPlan child;

  /** Made on first use, since most copies of a plan never run. */
  private @Nullable Map<String, SQLMetric> metrics;

  // Used only while the driver generates code: the parent operator, and the name of the generated
  // field that holds the sort.
  private transient @Nullable CodegenSupport parent;
  private transient @Nullable String sortField;

  // Each task has its own copy of the plan, which all of its iterators share.
  private final List<PartitionSort> sortsInUse = new ArrayList<>();
  private int sortsMade;

  /**
   * Spark copies a node through its only public constructor, and uses the parameters' names as the
   * field names in the plan's JSON.
   */
  public RailyardSortExec(Seq<SortOrder> sortOrder, boolean global, SparkPlan child) {
    this.sortOrder = sortOrder;
    this.global = global;
    this.child = child;
  }

  /**
   * Runs on the driver, and returns the factory that a task calls for each partition that it sorts.
   */
  private Supplier<PartitionSort> sorts() {
    // Create the metrics before the plan is serialized, so that tasks update the driver's
    // accumulators.
    var unused = metrics();
    return (Supplier<PartitionSort> & Serializable) this::newSort;
  }

  private synchronized PartitionSort newSort() {
    RowSorter sorter =
        new RowSorter(
            new RowOrder(sortOrder, output()), TaskContext.get(), longMetric(SPILLED)::add);
    PartitionSort sort =
        new PartitionSort(
            sorter,
            () -> {
              longMetric(TIME).add(sorter.sortTime().toMillis());
              longMetric(PEAK).add(sorter.peakBytes());
              longMetric(SPILLED).add(0L);
            });
    sortsInUse.removeIf(PartitionSort::hasEnded);
    sortsInUse.add(sort);
    sortsMade++;
    return sort;
  }

  /**
   * A merge join calls this when it needs no more rows, but does not say from which iterator. A
   * task can have several iterators, through {@code zipPartitions}, {@code cartesian} or {@code
   * coalesce}. In that case no row may be dropped, so the memory is freed by spilling the unread
   * rows.
   */
  @Override
  public synchronized void cleanupResources() {
    if (sortsMade > 1) {
      sortsInUse.removeIf(PartitionSort::spillRemaining);
    } else {
      sortsInUse.forEach(PartitionSort::end);
      super.cleanupResources();
    }
  }

  /**
   * Runs the sort outside generated code. Like Spark's sort, it consumes all of its input at once.
   */
  @Override
  public RDD<InternalRow> doExecute() {
    Supplier<PartitionSort> sorts = sorts();
    Function1<Iterator<InternalRow>, Iterator<InternalRow>> sortAll =
        (Function1<Iterator<InternalRow>, Iterator<InternalRow>> & Serializable)
            input -> {
              PartitionSort sort = sorts.get();
              while (input.hasNext()) {
                sort.accept(input.next());
              }
              var unused = sort.sorted();
              return sort;
            };
    return child
        .execute()
        .mapPartitionsInternal(sortAll, false, ClassTag$.MODULE$.apply(InternalRow.class));
  }

  @Override
  public Seq<RDD<InternalRow>> inputRDDs() {
    return ((CodegenSupport) child).inputRDDs();
  }

  /** The sort consumes whole rows, so no input column needs to be evaluated for it. */
  @Override
  public AttributeSet usedInputs() {
    return AttributeSet$.MODULE$.empty();
  }

  @Override
  public String doProduce(CodegenContext code) {
    String sorts = code.addReferenceObj("sorts", sorts(), Supplier.class.getName());
    String sort =
        field(
            code,
            "java.util.function.Consumer",
            "sort",
            "(java.util.function.Consumer) " + sorts + ".get()");
    String sorted = field(code, "scala.collection.Iterator", "sorted", "null");
    sortField = sort;
    // Spark may move the method to a nested class, which cannot read the protected partitionIndex.
    String name = code.freshName("insertAll");
    String insertAll =
        code.addNewFunction(
            name,
            """
            private void %s(int partitionIndex) throws java.io.IOException {
              %s
            }
            """
                .formatted(name, ((CodegenSupport) child).produce(code, this)),
            false);
    String row = code.freshName("sortedRow");
    return """
    if (%1$s == null) {
      %2$s(partitionIndex);
      %1$s = (scala.collection.Iterator) %3$s;
    }
    while (%4$s %1$s.hasNext()) {
      UnsafeRow %5$s = (UnsafeRow) %1$s.next();
      %6$s
      if (shouldStop()) return;
    }
    """
        .formatted(sorted, insertAll, sort, limitNotReachedCond(), row, consume(code, null, row));
  }

  private static String field(CodegenContext code, String type, String name, String value) {
    return code.addMutableState(type, name, field -> field + " = " + value + ";", true, true);
  }

  @Override
  public String doConsume(CodegenContext code, Seq<ExprCode> input, ExprCode row) {
    return "%s\n%s.accept(%s);".formatted(row.code(), requireNonNull(sortField), row.value());
  }

  @Override
  public @Nullable CodegenSupport parent() {
    return parent;
  }

  @Override
  public void parent_$eq(CodegenSupport parent) {
    this.parent = parent;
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
  public SparkPlan child() {
    return child;
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan newChild) {
    return new RailyardSortExec(sortOrder, global, newChild);
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return withNewChildInternal(children.head());
  }

  @Override
  public String verboseStringWithOperatorId() {
    return UnaryExecNode.super.verboseStringWithOperatorId();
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
}
