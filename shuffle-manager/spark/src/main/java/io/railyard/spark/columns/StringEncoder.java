package io.railyard.spark.columns;

import java.util.Arrays;

/**
 * Writes one field's variable-length values. Their lengths go into a vector of numbers, and their
 * bytes into the batch's text section. If enough values repeat, each distinct value is written only
 * once.
 */
final class StringEncoder {
  private static final long MIX = 0xD6E8FEB86659FD93L;

  private final ByteWriter out;
  private final ByteWriter text;
  private final NumberEncoder numbers;
  private final Dictionary dictionary = new Dictionary();
  private long[] keys = new long[0];
  private int[] firsts = new int[0];

  StringEncoder(ByteWriter out, ByteWriter text, NumberEncoder numbers) {
    this.out = out;
    this.text = text;
    this.numbers = numbers;
  }

  /**
   * Writes the values, and may overwrite {@code starts} and {@code sizes}. {@code source} must be
   * long enough for a word to be read at any byte of a value.
   */
  void write(byte[] source, int[] starts, long[] sizes, int count) {
    int distinct = count > 2 && repeats(source, starts, sizes, count) ? dictionary.size() : 0;
    out.putUnsigned(distinct);
    for (int code = 0; code < distinct; code++) {
      starts[code] = starts[firsts[code]];
      sizes[code] = sizes[firsts[code]];
    }
    int kept = distinct > 0 ? distinct : count;
    for (int i = 0; i < kept; i++) {
      text.put(source, starts[i], (int) sizes[i]);
    }
    numbers.write(sizes, kept);
    if (distinct > 0) {
      numbers.writeCodes(dictionary.codes(), count);
    }
  }

  private boolean repeats(byte[] source, int[] starts, long[] sizes, int count) {
    keys = ByteArrays.atLeast(keys, count);
    for (int i = 0; i < count; i++) {
      keys[i] = key(source, starts[i], (int) sizes[i]);
    }
    if (!dictionary.build(keys, count, count - count / 4)) {
      return false;
    }
    firsts = ByteArrays.atLeast(firsts, dictionary.size());
    long[] codes = dictionary.codes();
    for (int i = 0, known = 0; i < count; i++) {
      int code = (int) codes[i];
      if (code == known) {
        firsts[known++] = i;
      } else if (keys[i] < 0 && !areEqual(source, starts, sizes, i, firsts[code])) {
        return false;
      }
    }
    return true;
  }

  private static boolean areEqual(byte[] source, int[] starts, long[] sizes, int a, int b) {
    return Arrays.equals(
        source,
        starts[a],
        starts[a] + (int) sizes[a],
        source,
        starts[b],
        starts[b] + (int) sizes[b]);
  }

  /**
   * Returns a value's dictionary key. A value under 8 bytes is packed into its key. A longer value
   * gets a negative hash, which may collide with another value's.
   */
  static long key(byte[] source, int start, int size) {
    if (size < Long.BYTES) {
      return (ByteArrays.get(source, start) & ((1L << (Byte.SIZE * size)) - 1))
          | ((long) size << 56);
    }
    int last = start + size - Long.BYTES;
    long hash = size;
    for (int at = start; at < last; at += Long.BYTES) {
      hash = Long.rotateLeft((hash + ByteArrays.get(source, at)) * MIX, 29);
    }
    hash = (hash + ByteArrays.get(source, last)) * MIX;
    return (hash ^ (hash >>> Integer.SIZE)) | Long.MIN_VALUE;
  }
}
