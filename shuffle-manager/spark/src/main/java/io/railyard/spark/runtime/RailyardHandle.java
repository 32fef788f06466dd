package io.railyard.spark.runtime;

import io.railyard.spark.metrics.Counters;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.util.LongAccumulator;
import scala.Tuple2;

/**
 * Wraps the handle that Spark made, and carries the accumulators. An accumulator attaches to a task
 * only by being deserialized inside it.
 *
 * <p>A session with a class loader of its own may load a second copy of this class, so the handle
 * is only unwrapped through a JDK interface. Passing it to Spark still wrapped would be worse than
 * an error: Spark would pick a writer that keeps references to SQL's one reused row.
 */
public final class RailyardHandle<K, V, C> extends BaseShuffleHandle<K, V, C>
    implements Supplier<Tuple2<ShuffleHandle, Map<String, LongAccumulator>>> {
  private static final long serialVersionUID = 1;

  private final Tuple2<ShuffleHandle, Map<String, LongAccumulator>> contents;

  public RailyardHandle(
      ShuffleHandle stock, ShuffleDependency<K, V, C> dependency, Counters counters) {
    super(stock.shuffleId(), dependency);
    contents = new Tuple2<>(stock, counters.accumulators());
  }

  @Override
  public Tuple2<ShuffleHandle, Map<String, LongAccumulator>> get() {
    return contents;
  }

  /** Spark's own handle: the argument itself, unless it is ours. */
  @SuppressWarnings("unchecked")
  public static <K, V, C> BaseShuffleHandle<K, V, C> stock(ShuffleHandle handle) {
    return (BaseShuffleHandle<K, V, C>)
        (handle instanceof Supplier<?> ? open(handle)._1() : handle);
  }

  public static Counters counters(ShuffleHandle ours) {
    return new Counters(open(ours)._2());
  }

  @SuppressWarnings("unchecked")
  private static Tuple2<ShuffleHandle, Map<String, LongAccumulator>> open(ShuffleHandle ours) {
    return ((Supplier<Tuple2<ShuffleHandle, Map<String, LongAccumulator>>>) ours).get();
  }
}
