package io.railyard.spark.columns;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Little-endian words at any position of an array, and arrays that grow with what they hold. */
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

  /** The first {@code count} bytes of a word, from 1 to 8. */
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

  /** 1 or 0, with no branch to mispredict. */
  static int isSet(long value) {
    return (int) ((value | -value) >>> (Long.SIZE - 1));
  }

  /** The contents are lost if it has to grow. */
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
