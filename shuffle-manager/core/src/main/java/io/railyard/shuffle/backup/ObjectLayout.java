package io.railyard.shuffle.backup;

import io.railyard.shuffle.protocol.Pieces;

/**
 * Where things lie in an object. Numbers are big-endian.
 *
 * <pre>
 * object   block... page... magic:4 version:4
 * block    (piece checksum:4)...   nothing for an empty block
 * page     offset:8... checksum:4  where each of up to 1,024 blocks starts, and the last ends
 * </pre>
 *
 * <p>A checksum follows the bytes that it covers, so one ranged read brings both. It is a CRC32C
 * mixed with the version, the map and the position, so it also detects intact bytes in the wrong
 * place.
 */
final class ObjectLayout {
  static final int MAGIC = 0x5259424b;
  static final int VERSION = 1;
  static final int TRAILER = 2 * Integer.BYTES;
  static final int CHECKSUM_BYTES = Integer.BYTES;
  static final int FRAME = Pieces.PIECE + CHECKSUM_BYTES;
  static final int PAGE_BLOCKS = 1024;

  private ObjectLayout() {}

  /** Returns the stored checksum of bytes that have this CRC and start at this position. */
  static int checksum(int crc, long mapId, long position) {
    return crc ^ Long.hashCode(((mapId << 40) + position + 1) * 0x9e3779b97f4a7c15L + VERSION);
  }

  /** Returns the length of a block that takes {@code stored} bytes with its checksums. */
  static long blockLength(long stored) {
    return stored - CHECKSUM_BYTES * ((stored + FRAME - 1) / FRAME);
  }

  static int pages(int partitions) {
    return (partitions + PAGE_BLOCKS - 1) / PAGE_BLOCKS;
  }

  static int blocksOnPage(int page, int partitions) {
    return Math.min(PAGE_BLOCKS, partitions - page * PAGE_BLOCKS);
  }

  static int pageBytes(int blocks) {
    return Long.BYTES * (blocks + 1) + CHECKSUM_BYTES;
  }

  /** How far before the object's end a page starts. */
  static long pageFromEnd(int page, int partitions) {
    int last = pages(partitions) - 1;
    return (long) (last - page) * pageBytes(PAGE_BLOCKS)
        + pageBytes(blocksOnPage(last, partitions))
        + TRAILER;
  }
}
