package io.railyard.spark.read;

import io.railyard.spark.compat.OptionalPart;
import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.sort.rdd.Presort;
import java.util.function.Supplier;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReader;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;

/** Reads a range of partitions. Aggregation and ordering are Spark's own classes. */
public final class RailyardReader<K, C> implements ShuffleReader<K, C> {
  private final ShuffleDependency<K, Object, C> dependency;
  private final TaskContext context;
  private final Supplier<Iterator<Tuple2<Object, Object>>> fetch;

  /** {@code fetch} starts fetching, and gives the records as they arrive. */
  public RailyardReader(
      ShuffleDependency<K, Object, C> dependency,
      TaskContext context,
      Supplier<Iterator<Tuple2<Object, Object>>> fetch) {
    this.dependency = dependency;
    this.context = context;
    this.fetch = fetch;
  }

  @Override
  public Iterator<Product2<K, C>> read() {
    Iterator<?> records = fetch.get();
    Aggregator<K, Object, C> aggregator =
        dependency.aggregator().isDefined() ? dependency.aggregator().get() : null;
    Iterator<?> result;
    if (dependency.keyOrdering().isDefined()) {
      result = sorted(records, aggregator);
    } else if (aggregator == null) {
      return cast(records);
    } else if (dependency.mapSideCombine()) {
      result = aggregator.combineCombinersByKey(cast(records), context);
    } else {
      result = aggregator.combineValuesByKey(cast(records), context);
    }
    return new InterruptibleIterator<>(context, cast(result));
  }

  @SuppressWarnings("unchecked") // After a map-side combine, the values are combiners already.
  private Iterator<?> sorted(Iterator<?> records, @Nullable Aggregator<K, Object, C> aggregator) {
    Aggregator<K, Object, C> merger =
        aggregator != null && dependency.mapSideCombine()
            ? new Aggregator<>(
                first -> (C) first,
                (merged, next) -> aggregator.mergeCombiners().apply(merged, (C) next),
                aggregator.mergeCombiners())
            : aggregator;
    var sorter =
        SparkCompat.sorter(
            context, Option.apply(merger), dependency.keyOrdering(), dependency.serializer());
    boolean plain = merger != null || SparkCompat.missing(OptionalPart.PRESORT).isPresent();
    try {
      return sorter.insertAllAndUpdateMetrics(
          cast(plain ? records : new Presort<>(sorter, cast(records))));
    } catch (Throwable e) {
      // The sorter registers the cleanup of its spills only after it has read all of its input.
      sorter.stop();
      throw e;
    }
  }

  @SuppressWarnings("unchecked")
  public static <T> Iterator<T> cast(Iterator<?> iterator) {
    return (Iterator<T>) iterator;
  }
}
