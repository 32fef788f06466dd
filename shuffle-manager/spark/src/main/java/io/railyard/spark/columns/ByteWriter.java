package io.railyard.spark.columns;

import java.util.Arrays;

/** A growing array of bytes. Call {@link #reserve} before writing to the array directly. */
final class ByteWriter {
  private static final int MAX_VARINT = 10;

  private byte[] bytes = new byte[0];
  private int length;

  /** Returns the array, with room for {@code count} more bytes and one word after them. */
  byte[] reserve(int count) {
    int needed = length + count + Long.BYTES;
    if (bytes.length < needed) {
      bytes = Arrays.copyOf(bytes, ByteArrays.roomFor(needed + 1024));
    }
    return bytes;
  }

  byte[] bytes() {
    return bytes;
  }

  int length() {
    return length;
  }

  void length(int value) {
    length = value;
  }

  void put(int value) {
    byte[] target = reserve(1);
    target[length++] = (byte) value;
  }

  void put(byte[] source, int offset, int count) {
    System.arraycopy(source, offset, reserve(count), length, count);
    length += count;
  }

  void putUnsigned(long value) {
    byte[] target = reserve(MAX_VARINT);
    long rest = value;
    for (; rest >>> 7 != 0; rest >>>= 7) {
      target[length++] = (byte) (rest | 0x80);
    }
    target[length++] = (byte) rest;
  }

  void putSigned(long value) {
    putUnsigned((value << 1) ^ (value >> (Long.SIZE - 1)));
  }
}
