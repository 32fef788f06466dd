package io.railyard.spark.sort.rdd;

import io.railyard.spark.compat.SparkCompat;
import java.lang.reflect.Field;
import org.apache.spark.util.collection.ExternalSorter;
import org.apache.spark.util.collection.PartitionedPairBuffer;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Passes records to Spark's {@code ExternalSorter}, and replaces each new, empty buffer of the
 * sorter with a {@link RunBuffer}. It holds no records itself, so the sorter's memory use and
 * spilling do not change.
 */
public final class Presort<K, V> extends AbstractIterator<Tuple2<K, V>> {
  private final ExternalSorter<K, V, ?> sorter;
  private final Iterator<Tuple2<K, V>> input;
  private final Field buffer = SparkCompat.sorterBuffer();

  /** The sorter must have no aggregator, and take no other input. */
  public Presort(ExternalSorter<K, V, ?> sorter, Iterator<Tuple2<K, V>> input) {
    this.sorter = sorter;
    this.input = input;
  }

  @Override
  public boolean hasNext() {
    return input.hasNext();
  }

  /**
   * The sorter creates a buffer at its start and after each spill, and then calls this method, so
   * the buffer is still empty here.
   */
  @Override
  public Tuple2<K, V> next() {
    try {
      if (buffer.get(sorter) instanceof PartitionedPairBuffer<?, ?> current
          && !(current instanceof RunBuffer)
          && current.org$apache$spark$util$collection$PartitionedPairBuffer$$curSize() == 0) {
        buffer.set(sorter, new RunBuffer<K, V>());
      }
    } catch (IllegalAccessException e) {
      throw new LinkageError(e.toString(), e);
    }
    return input.next();
  }
}
