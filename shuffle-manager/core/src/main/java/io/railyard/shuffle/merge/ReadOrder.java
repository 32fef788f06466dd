package io.railyard.shuffle.merge;

import java.util.BitSet;
import java.util.OptionalDouble;

/**
 * The order in which reducers have asked this process for one shuffle's partitions. On a small
 * cluster they come nearly in partition order, and the kernel's read-ahead serves many with one
 * read. On a large cluster they come in any order. Not thread-safe.
 */
final class ReadOrder {
  private static final int MIN_JUMPS = 8;

  private final int partitions;
  private final BitSet requested = new BitSet();
  private int requestedCount;
  private int lastEnd;
  private int jumps;
  private long jumpedPartitions;

  ReadOrder(int partitions) {
    this.partitions = partitions;
  }

  /** Only a reducer's first request counts. */
  void onRequested(int start, int end) {
    if (end > partitions || requested.get(start)) {
      return;
    }
    if (hasBegun()) {
      jumps++;
      jumpedPartitions += Math.abs(start - lastEnd);
    }
    requested.set(start, end);
    requestedCount += end - start;
    lastEnd = end;
  }

  boolean hasBegun() {
    return requestedCount > 0;
  }

  /** The share of the partitions that nobody has asked for. A read of a whole map makes it 0. */
  double shareToCome() {
    return 1 - (double) requestedCount / partitions;
  }

  /** The mean number of partitions between one reducer and the next, once enough have come. */
  OptionalDouble meanJump() {
    return jumps < MIN_JUMPS
        ? OptionalDouble.empty()
        : OptionalDouble.of((double) jumpedPartitions / jumps);
  }
}
