package io.railyard.spark.columns;

import java.io.IOException;

/** Reads a range of an array, and refuses to go past it. */
final class ByteReader {
  private final byte[] bytes;
  private final int start;
  private final int end;
  private int position;

  ByteReader(byte[] bytes, int start, int end) {
    this.bytes = bytes;
    this.start = start;
    this.end = end;
    position = start;
  }

  static IOException malformed(String what) {
    return new IOException(what);
  }

  byte[] bytes() {
    return bytes;
  }

  boolean hasMore() {
    return position < end;
  }

  /** Skips {@code count} bytes, and returns the position where they start. */
  int take(long count) throws IOException {
    if (count < 0 || count > end - position) {
      throw malformed("it ends too soon");
    }
    position += (int) count;
    return position - (int) count;
  }

  /** Reads a reference to {@code count} earlier bytes, and returns their position. */
  int earlier(int count) throws IOException {
    return start + count(position - start - count);
  }

  int get() throws IOException {
    return Byte.toUnsignedInt(bytes[take(1)]);
  }

  long unsigned() throws IOException {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      int next = get();
      value |= (next & 0x7FL) << shift;
      if (next < 0x80) {
        return value;
      }
    }
    throw malformed("a number has no end");
  }

  long signed() throws IOException {
    long value = unsigned();
    return (value >>> 1) ^ -(value & 1);
  }

  /** Reads a number from 0 to {@code most}. */
  int count(int most) throws IOException {
    return within(unsigned(), most);
  }

  static int within(long value, int most) throws IOException {
    if (value < 0 || value > most) {
      throw malformed("it has " + value + " where at most " + most + " can be");
    }
    return (int) value;
  }
}
