package io.railyard.spark.columns;

import java.util.Arrays;

/** Assigns codes to a vector's distinct values, in the order in which they first appear. */
final class Dictionary {
  private static final long HASH_MULTIPLIER = 0x9E3779B97F4A7C15L;

  /** An open-addressing hash table. A slot holds an entry's code plus one, or 0 if it is empty. */
  private char[] table = new char[0];

  private long[] entries = new long[0];
  private long[] codes = new long[0];
  private int size;

  /**
   * Builds the dictionary. Returns false if there are more than {@code most} distinct values, or if
   * the first values repeat so rarely that there probably are.
   */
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
    // A sample of this size, drawn from `most` distinct values, should have about twelve repeats.
    int sample = Math.min(count, (int) (5 * Math.sqrt(most)));
    return add(values, 0, sample, slots, most)
        && (sample == count || sample - size >= Math.min(6, sample / 4))
        && add(values, sample, count, slots, most);
  }

  private boolean add(long[] values, int from, int to, int slots, int most) {
    int shift = Long.numberOfLeadingZeros(slots - 1L);
    for (int i = from; i < to; i++) {
      long value = values[i];
      int slot = (int) ((value * HASH_MULTIPLIER) >>> shift);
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
