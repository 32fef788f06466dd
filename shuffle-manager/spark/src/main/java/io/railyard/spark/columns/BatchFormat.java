package io.railyard.spark.columns;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/** What a batch's writer and its reader must agree on. */
public final class BatchFormat {
  public static final int VERSION = 2;

  /**
   * Starts a batch, in the position of a row's length prefix. It is negative, and its last byte is
   * the version.
   */
  public static final int MARK = 0xD2594300 | VERSION;

  /**
   * The most bytes of rows in a batch, including their length prefixes. This fits in an L2 cache,
   * and in half a G1 region.
   */
  public static final int MAX_BYTES = 256 << 10;

  public static final int MAX_ROWS = 4096;

  /** The size of the header, which holds the mark and the batch's length. */
  static final int HEADER = 8;

  /**
   * The size of the trailer, which holds the length of the text (the strings' bytes), the checksum
   * of the rows and the checksum of the batch. Since the trailer is longer than a word, a word can
   * be read at any position before it.
   */
  static final int TRAILER = 12;

  private static final VarHandle PREFIX =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  private BatchFormat() {}

  /** Reads a row's length prefix, or a batch's mark. */
  public static int prefix(byte[] bytes, int position) {
    return (int) PREFIX.get(bytes, position);
  }

  static void putPrefix(byte[] bytes, int position, int length) {
    PREFIX.set(bytes, position, length);
  }

  /**
   * Whether a prefix starts a batch. A mark with a damaged first byte counts too, so that it is not
   * mistaken for a row's length.
   */
  public static boolean isMark(int prefix) {
    return prefix < 0 || prefix << Byte.SIZE == MARK << Byte.SIZE;
  }

  /** The bytes of a row's null bits and slots. */
  public static int fixedBytes(int fields) {
    return Long.BYTES * (nullWords(fields) + fields);
  }

  static int nullWords(int fields) {
    return (fields + Long.SIZE - 1) / Long.SIZE;
  }

  static int checksum(byte[] bytes, int offset, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, offset, length);
    return (int) crc.getValue();
  }
}
