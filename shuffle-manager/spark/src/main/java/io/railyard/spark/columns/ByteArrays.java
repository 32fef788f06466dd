package io.railyard.spark.columns;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Reads and writes little-endian words at any position of a byte array, and grows scratch arrays.
 */
final class ByteArrays {
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private ByteArrays() {}

  static long get(byte[] bytes, int position) {
    return (long) LONG.get(bytes, position);
  }

  static void put(byte[] bytes, int position, long word) {
    LONG.set(bytes, position, word);
  }

  /**
   * Keeps the first {@code count} bytes of a word, and clears the others. {@code count} is from 1
   * to 8.
   */
  static long first(long word, int count) {
    return word & (-1L >>> (Long.SIZE - Byte.SIZE * count));
  }

  static int padded(int bytes) {
    return (bytes + Long.BYTES - 1) & -Long.BYTES;
  }

  /** The bits that an unsigned number needs. */
  static int width(long value) {
    return Long.SIZE - Long.numberOfLeadingZeros(value);
  }

  /** Returns 0 for zero and 1 for any other value, without a branch. */
  static int isSet(long value) {
    return (int) ((value | -value) >>> (Long.SIZE - 1));
  }

  /**
   * Returns the array if it is long enough, and otherwise a new one. The contents are not copied.
   */
  static long[] atLeast(long[] array, int length) {
    return array.length >= length ? array : new long[roomFor(length)];
  }

  static int[] atLeast(int[] array, int length) {
    return array.length >= length ? array : new int[roomFor(length)];
  }

  static int roomFor(int length) {
    return length + length / 4;
  }
}
