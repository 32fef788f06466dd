package io.railyard.bench.workloads;

import java.io.Serializable;
import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.spark.api.java.JavaRDD;

/** Counts and hashes every record where it arrives, so that a job has no further shuffle. */
final class Digest {
  /** Makes the hash function of one partition, which sees its records in order. */
  interface Hashes<T> extends Serializable {
    ToLongFunction<T> forPartition();
  }

  private Digest() {}

  static <T> String of(JavaRDD<T> records, Hashes<T> hashes) {
    long[] total =
        records
            .mapPartitions(
                each -> {
                  ToLongFunction<T> hash = hashes.forPartition();
                  long[] part = new long[2];
                  while (each.hasNext()) {
                    part[0]++;
                    part[1] += hash.applyAsLong(each.next());
                  }
                  return List.of(part).iterator();
                })
            .reduce((a, b) -> new long[] {a[0] + b[0], a[1] + b[1]});
    return total[0] + " rows with the hash " + total[1];
  }
}
