package io.railyard.spark.metrics;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Arrays;

/** A histogram of request latencies, whose bucket bounds double from 1 µs. Not thread-safe. */
public final class Latencies {
  public static final int BUCKETS = 32;

  private final long[] counts = new long[BUCKETS];

  public void add(long nanos) {
    counts[Math.min(BUCKETS - 1, Long.SIZE - Long.numberOfLeadingZeros(nanos / 1000))]++;
  }

  void add(Latencies other) {
    Arrays.setAll(counts, bucket -> counts[bucket] + other.counts[bucket]);
  }

  public long count(int bucket) {
    return counts[bucket];
  }

  public long total() {
    return Arrays.stream(counts).sum();
  }

  /** Returns the bucket's exclusive upper bound, in microseconds. */
  public static long bound(int bucket) {
    return 1L << bucket;
  }

  /**
   * Returns the latency, in microseconds, that {@code share} of the requests stayed below, or 0 if
   * there were no requests.
   */
  public long quantile(double share) {
    long left = (long) Math.ceil(total() * share);
    int bucket = -1;
    while (left > 0) {
      left -= counts[++bucket];
    }
    return bucket < 0 ? 0 : bound(bucket);
  }

  void write(DataOutput out) throws IOException {
    for (long count : counts) {
      out.writeLong(count);
    }
  }

  void read(DataInput in) throws IOException {
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
      counts[bucket] += in.readLong();
    }
  }
}
