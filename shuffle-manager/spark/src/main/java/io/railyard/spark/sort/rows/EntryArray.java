package io.railyard.spark.sort.rows;

import java.util.Objects;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.jspecify.annotations.Nullable;

/**
 * An array of longs, on or off the heap, addressed by a base object and an offset as in Spark's
 * {@code Platform}.
 */
record EntryArray(@Nullable Object base, long origin, int capacity) {
  /** One of the two equal halves of a block. */
  static EntryArray half(MemoryBlock block, int which) {
    int capacity = (int) (block.size() / 2 / Long.BYTES);
    long origin = block.getBaseOffset() + (long) which * capacity * Long.BYTES;
    return new EntryArray(block.getBaseObject(), origin, capacity);
  }

  /**
   * Returns a copy of this record for use in a loop. The JIT compiler keeps a local copy's fields
   * in registers, whereas it would reload a shared object's fields after every raw memory access.
   */
  EntryArray local() {
    return new EntryArray(base, origin, capacity);
  }

  long get(int at) {
    assert at >= 0 && at < capacity;
    return Platform.getLong(base, offset(at));
  }

  void set(int at, long value) {
    assert at >= 0 && at < capacity;
    Platform.putLong(base, offset(at), value);
  }

  /** The two ranges may overlap. */
  void copy(int from, EntryArray target, int to, int count) {
    Objects.checkFromIndexSize(from, count, capacity);
    Objects.checkFromIndexSize(to, count, target.capacity);
    Platform.copyMemory(
        base, offset(from), target.base, target.offset(to), (long) count * Long.BYTES);
  }

  private long offset(int at) {
    return origin + (long) at * Long.BYTES;
  }
}
