package io.railyard.spark.sort.rdd;

import java.util.Comparator;
import org.apache.spark.util.collection.KVArraySortDataFormat;
import org.apache.spark.util.collection.PartitionedPairBuffer;
import org.apache.spark.util.collection.SortDataFormat;
import org.apache.spark.util.collection.Sorter;
import scala.Option;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.reflect.ClassTag$;

/**
 * A buffer for Spark's sorter with a more cache-friendly sort. Spark's TimSort misses the CPU cache
 * in every large merge. This buffer sorts short runs in place, and merges them all in one pass as
 * they are read. The sort is stable. All records must belong to one partition.
 */
final class RunBuffer<K, V> extends PartitionedPairBuffer<K, V> {
  private static final int RUN_LENGTH = 2048;
  private static final int INITIAL_CAPACITY = 64;

  RunBuffer() {
    super(INITIAL_CAPACITY);
  }

  /** Spark's array has two elements for each record: a (partition, key) pair, then the value. */
  @Override
  @SuppressWarnings("unchecked")
  public Iterator<Tuple2<Tuple2<Object, K>, V>> partitionedDestructiveSortedIterator(
      Option<Comparator<K>> keyOrder) {
    int size = org$apache$spark$util$collection$PartitionedPairBuffer$$curSize();
    if (size <= RUN_LENGTH || keyOrder.isEmpty()) {
      return super.partitionedDestructiveSortedIterator(keyOrder);
    }
    Object[] pairs = org$apache$spark$util$collection$PartitionedPairBuffer$$data();
    Comparator<K> order = keyOrder.get();
    Sorter<Tuple2<Object, K>, Object[]> sorter =
        new Sorter<>(
            (SortDataFormat<Tuple2<Object, K>, Object[]>)
                (Object) new KVArraySortDataFormat<>(ClassTag$.MODULE$.Object()));
    for (int from = 0; from < size; from += RUN_LENGTH) {
      sorter.sort(
          pairs, from, Math.min(size, from + RUN_LENGTH), (a, b) -> order.compare(a._2(), b._2()));
    }
    RunMerge<K> merge =
        new RunMerge<>(size, RUN_LENGTH, at -> ((Tuple2<?, K>) pairs[2 * at])._2(), order);
    return new AbstractIterator<>() {
      @Override
      public boolean hasNext() {
        return merge.hasNext();
      }

      @Override
      public Tuple2<Tuple2<Object, K>, V> next() {
        int at = merge.nextInt();
        return new Tuple2<>((Tuple2<Object, K>) pairs[2 * at], (V) pairs[2 * at + 1]);
      }
    };
  }
}
