package io.railyard.spark.columns;

import java.util.Arrays;

/** Numbers a vector's distinct values in the order in which they first appear. */
final class Dictionary {
  private static final long SPREAD = 0x9E3779B97F4A7C15L;

  /** An entry's number plus one, or 0. */
  private char[] table = new char[0];

  private long[] entries = new long[0];
  private long[] codes = new long[0];
  private int size;

  /** Returns false, and soon, if there are more than about {@code most} distinct values. */
  boolean build(long[] values, int count, int most) {
    int slots = 4 * Integer.highestOneBit(2 * most);
    if (table.length < slots) {
      table = new char[slots];
    } else {
      Arrays.fill(table, 0, slots, (char) 0);
    }
    entries = ByteArrays.atLeast(entries, most);
    codes = ByteArrays.atLeast(codes, count);
    size = 0;
    // Among that many, drawn from `most` values, twelve would be expected to repeat.
    int trial = Math.min(count, (int) (5 * Math.sqrt(most)));
    return add(values, 0, trial, slots, most)
        && (trial == count || trial - size >= Math.min(6, trial / 4))
        && add(values, trial, count, slots, most);
  }

  private boolean add(long[] values, int from, int to, int slots, int most) {
    int shift = Long.numberOfLeadingZeros(slots - 1L);
    for (int i = from; i < to; i++) {
      long value = values[i];
      int slot = (int) ((value * SPREAD) >>> shift);
      int code;
      while ((code = table[slot]) != 0 && entries[code - 1] != value) {
        slot = (slot + 1) & (slots - 1);
      }
      if (code == 0) {
        if (size == most) {
          return false;
        }
        entries[size++] = value;
        code = size;
        table[slot] = (char) code;
      }
      codes[i] = code - 1L;
    }
    return true;
  }

  int size() {
    return size;
  }

  long[] entries() {
    return entries;
  }

  long[] codes() {
    return codes;
  }
}
