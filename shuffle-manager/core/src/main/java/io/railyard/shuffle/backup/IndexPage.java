package io.railyard.shuffle.backup;

import io.railyard.shuffle.protocol.Pieces;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Where some neighbouring blocks lie in one object, and how to read them. Immutable. */
public final class IndexPage {
  /** The most bytes that one piece and its checksum take in an object. */
  public static final int FRAME = ObjectLayout.FRAME;

  /** Consecutive whole pieces, starting at an offset in one partition's block. */
  public record Range(int partition, long offsetInBlock, int storedBytes, int blocksEnded) {}

  private final BackupStorage.Stored object;
  private final long mapId;
  private final int first;
  private final long[] offsets;

  private IndexPage(BackupStorage.Stored object, long mapId, int first, long[] offsets) {
    this.object = object;
    this.mapId = mapId;
    this.first = first;
    this.offsets = offsets;
  }

  /** Returns the number of the index page that covers a partition. */
  public static int numberOf(int partition) {
    return partition / ObjectLayout.PAGE_BLOCKS;
  }

  static IndexPage load(BackupStorage.Stored object, long mapId, int partitions, int page)
      throws IOException {
    int blocks = ObjectLayout.blocksOnPage(page, partitions);
    long position = object.length() - ObjectLayout.pageFromEnd(page, partitions);
    byte[] bytes = new byte[ObjectLayout.pageBytes(blocks)];
    if (position >= 0) {
      object.read(position, bytes);
    }
    if (position < 0
        || !hasValidChecksum(
            bytes, 0, bytes.length - ObjectLayout.CHECKSUM_BYTES, mapId, position)) {
      throw new DamagedObjectException(whyUnreadable(object));
    }
    long[] offsets = new long[blocks + 1];
    ByteBuffer.wrap(bytes).asLongBuffer().get(offsets);
    return new IndexPage(object, mapId, page * ObjectLayout.PAGE_BLOCKS, offsets);
  }

  /**
   * Reads the trailer to explain a failed checksum. An object of another version fails every
   * checksum, so successful reads need not check the version.
   */
  private static String whyUnreadable(BackupStorage.Stored object) throws IOException {
    ByteBuffer trailer = ByteBuffer.allocate(ObjectLayout.TRAILER);
    if (object.length() >= ObjectLayout.TRAILER) {
      object.read(object.length() - ObjectLayout.TRAILER, trailer.array());
    }
    if (trailer.getInt() != ObjectLayout.MAGIC) {
      return "the object is cut short, or is no backup";
    }
    int version = trailer.getInt();
    return version == ObjectLayout.VERSION
        ? "the object's index is damaged"
        : "the object has version %d of the format, and this Railyard reads version %d"
            .formatted(version, ObjectLayout.VERSION);
  }

  private static boolean hasValidChecksum(
      byte[] bytes, int from, int length, long mapId, long position) {
    ByteBuffer all = ByteBuffer.wrap(bytes);
    return all.getInt(from + length)
        == ObjectLayout.checksum(Pieces.checksum(all, from, length), mapId, position);
  }

  public long blockLength(int partition) {
    return ObjectLayout.blockLength(start(partition + 1) - start(partition));
  }

  /**
   * Returns the longest range that fits in {@code limit} bytes.
   *
   * @param offset where to start in the first block; it must be the start of a piece
   * @param last the last partition that is wanted
   * @param limit at least {@link #FRAME}
   */
  public Range range(int partition, long offset, int last, int limit) {
    long from = position(partition, offset);
    int next = partition;
    int ended = 0;
    for (; next <= last && start(next + 1) - from <= limit; next++) {
      ended += start(next + 1) > start(next) ? 1 : 0;
    }
    long to = Math.max(from, start(next));
    if (next <= last) {
      to += (limit - (to - from)) / FRAME * FRAME;
    }
    return new Range(partition, offset, (int) (to - from), ended);
  }

  /** Where a range ends in its last block; 0 if it ends with that block. */
  public long offsetAfter(Range range) {
    long to = position(range.partition(), range.offsetInBlock()) + range.storedBytes();
    int partition = range.partition();
    while (start(partition + 1) < to) {
      partition++;
    }
    return start(partition + 1) == to ? 0 : ObjectLayout.blockLength(to - start(partition));
  }

  /** Reads and verifies the pieces of a range. This call blocks. */
  List<ByteBuffer> read(Range range) throws IOException {
    long from = position(range.partition(), range.offsetInBlock());
    byte[] bytes = new byte[range.storedBytes()];
    object.read(from, bytes);
    List<ByteBuffer> pieces = new ArrayList<>();
    for (int at = 0, partition = range.partition(); at < bytes.length; ) {
      while (start(partition + 1) <= from + at) {
        partition++;
      }
      int length =
          (int) Math.min(FRAME, start(partition + 1) - from - at) - ObjectLayout.CHECKSUM_BYTES;
      if (!hasValidChecksum(bytes, at, length, mapId, from + at)) {
        throw new DamagedObjectException("the object is damaged in partition " + partition);
      }
      pieces.add(ByteBuffer.wrap(bytes, at, length).slice());
      at += length + ObjectLayout.CHECKSUM_BYTES;
    }
    return pieces;
  }

  private long start(int partition) {
    return offsets[partition - first];
  }

  private long position(int partition, long offsetInBlock) {
    return start(partition) + offsetInBlock / Pieces.PIECE * FRAME;
  }
}
