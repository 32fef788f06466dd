package io.railyard.spark.columns;

import java.util.Arrays;

/**
 * Bit-packs numbers at a fixed width. If the same packed bytes occur earlier in the batch, it
 * writes a reference to them instead.
 */
final class BitPacker {
  private static final int MIN_REPEAT_BYTES = 8;

  private final ByteWriter out;

  /**
   * By hash, the position where packed bytes last started, perhaps in an earlier batch. An entry is
   * only a hint: {@link #find} compares the bytes that are there now.
   */
  private final int[] seen = new int[256];

  BitPacker(ByteWriter out) {
    this.out = out;
  }

  /** Every value, less {@code base}, must fit in {@code needed} bits. */
  void write(long[] values, int count, long base, int needed) {
    int width = needed > VectorEncoding.MAX_PACKED ? Long.SIZE : needed;
    int tag = out.length();
    out.put(width);
    out.putSigned(base);
    int start = out.length();
    int length = (count * width + Byte.SIZE - 1) / Byte.SIZE;
    byte[] bytes = out.reserve(length);
    if (width == Long.SIZE) {
      for (int i = 0; i < count; i++) {
        ByteArrays.put(bytes, start + Long.BYTES * i, values[i] - base);
      }
    } else if (width > 0) {
      pack(values, count, base, width, bytes, start);
    }
    int earlier = length < MIN_REPEAT_BYTES ? -1 : find(bytes, start, length, tag);
    if (earlier < 0) {
      out.length(start + length);
    } else {
      bytes[tag] = (byte) (width + VectorEncoding.REPEATED);
      out.putUnsigned(earlier - BatchFormat.HEADER);
    }
  }

  private static void pack(long[] values, int count, long base, int width, byte[] to, int start) {
    long pending = 0;
    int bits = 0;
    int position = start;
    for (int i = 0; i < count; i++) {
      long value = values[i] - base;
      pending |= value << bits;
      bits += width;
      if (bits >= Long.SIZE) {
        ByteArrays.put(to, position, pending);
        position += Long.BYTES;
        bits -= Long.SIZE;
        pending = value >>> (width - bits);
      }
    }
    ByteArrays.put(to, position, pending);
  }

  /**
   * Returns the position of an earlier copy of these bytes, or -1. The copy must end before this
   * vector's tag, because a match changes that tag.
   */
  private int find(byte[] bytes, int start, int length, int tag) {
    long hash =
        (ByteArrays.get(bytes, start)
                + 31 * ByteArrays.get(bytes, start + length - Long.BYTES)
                + length)
            * 0x9E3779B97F4A7C15L;
    int slot = (int) (hash >>> (Long.SIZE - Byte.SIZE));
    int earlier = seen[slot];
    if (earlier >= BatchFormat.HEADER
        && earlier + length <= tag
        && Arrays.equals(bytes, earlier, earlier + length, bytes, start, start + length)) {
      return earlier;
    }
    seen[slot] = start;
    return -1;
  }
}
