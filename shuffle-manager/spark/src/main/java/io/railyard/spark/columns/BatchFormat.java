package io.railyard.spark.columns;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/** What a batch's writer and its reader must agree on. */
public final class BatchFormat {
  public static final int VERSION = 2;

  /** Stands where a row's length would. It is negative, and its last byte is the version. */
  public static final int MARK = 0xD2594300 | VERSION;

  /** Of the rows, with their lengths. It fits a processor's second cache, and half a G1 region. */
  public static final int MAX_BYTES = 256 << 10;

  public static final int MAX_ROWS = 4096;

  /** The mark and the length. */
  static final int HEADER = 8;

  /**
   * The text's length, the checksum of the rows, and the checksum of the batch. A word can
   * therefore be read at any byte before it.
   */
  static final int TRAILER = 12;

  private static final VarHandle PREFIX =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  private BatchFormat() {}

  /** A row's length, or a batch's mark. */
  public static int prefix(byte[] bytes, int position) {
    return (int) PREFIX.get(bytes, position);
  }

  static void putPrefix(byte[] bytes, int position, int length) {
    PREFIX.set(bytes, position, length);
  }

  /** A mark with a damaged first byte counts too, or it would pass for the length of a row. */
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
