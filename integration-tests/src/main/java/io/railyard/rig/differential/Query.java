package io.railyard.rig.differential;

import java.util.Arrays;
import java.util.Iterator;
import java.util.Spliterators;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.spark.api.java.JavaPairRDD;
import scala.Tuple2;

/** A job that has been built but not run. Its answer never depends on the order of blocks. */
interface Query {
  String answer();

  /** Returns the number of rows and the sum of their hashes. */
  static String digest(JavaPairRDD<Integer, byte[]> pairs) {
    return pairs
        .map(pair -> new Tuple2<>(1L, (pair._1() * 2L + 1) * (Arrays.hashCode(pair._2()) + 31L)))
        .fold(new Tuple2<>(0L, 0L), (a, b) -> new Tuple2<>(a._1() + b._1(), a._2() + b._2()))
        .toString();
  }

  /** Fails the task if a partition's keys are not in ascending order. */
  static Iterator<Tuple2<Integer, byte[]>> inOrder(Iterator<Tuple2<Integer, byte[]>> pairs) {
    AtomicInteger last = new AtomicInteger(Integer.MIN_VALUE);
    return stream(pairs)
        .map(
            pair -> {
              if (last.getAndSet(pair._1()) > pair._1()) {
                throw new IllegalStateException("the key " + pair._1() + " is out of order");
              }
              return pair;
            })
        .iterator();
  }

  static <T> Stream<T> stream(Iterator<T> each) {
    return StreamSupport.stream(Spliterators.spliteratorUnknownSize(each, 0), false);
  }
}
