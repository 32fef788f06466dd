package io.railyard.bench.workloads;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;

/** Counts and hashes every record where it arrives, so that a job has no further shuffle. */
final class Digest {
  /** Makes the hash function of one partition, which sees its records in order. */
  interface Hashes<T> extends Serializable {
    ToLongFunction<T> forPartition();
  }

  private Digest() {}

  static <T> String of(JavaRDD<T> records, Hashes<T> hashes) {
    return describe(ofPartitions(records, hashes).collect().stream());
  }

  /** The same, with the tasks started in a random order that is the same each time. */
  static <T> String inRandomOrder(JavaRDD<T> records, Hashes<T> hashes) {
    List<Integer> order =
        new ArrayList<>(IntStream.range(0, records.getNumPartitions()).boxed().toList());
    Collections.shuffle(order, new Random(1));
    int[] partitions = order.stream().mapToInt(Integer::intValue).toArray();
    return describe(
        Arrays.stream(ofPartitions(records, hashes).collectPartitions(partitions))
            .flatMap(List::stream));
  }

  /** Each partition becomes one pair of numbers: its count and its hash. */
  private static <T> JavaRDD<long[]> ofPartitions(JavaRDD<T> records, Hashes<T> hashes) {
    return records.mapPartitions(
        each -> {
          ToLongFunction<T> hash = hashes.forPartition();
          long[] part = new long[2];
          while (each.hasNext()) {
            part[0]++;
            part[1] += hash.applyAsLong(each.next());
          }
          return List.of(part).iterator();
        });
  }

  private static String describe(Stream<long[]> parts) {
    long[] total = parts.reduce(new long[2], (a, b) -> new long[] {a[0] + b[0], a[1] + b[1]});
    return total[0] + " rows with the hash " + total[1];
  }
}
