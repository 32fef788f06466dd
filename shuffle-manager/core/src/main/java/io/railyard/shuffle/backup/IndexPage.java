package io.railyard.shuffle.backup;

import io.railyard.shuffle.protocol.Pieces;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Where some neighbouring blocks lie in one object, and how to read them. Immutable. */
public final class IndexPage {
  /** The most that one piece takes in an object. */
  public static final int FRAME = ObjectLayout.FRAME;

  /** Whole pieces that lie together, from a place in one partition's block on. */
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

  /** Partitions with the same number are on one page. */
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
    if (position < 0 || !isSealed(bytes, 0, bytes.length - ObjectLayout.SEAL, mapId, position)) {
      throw new DamagedObjectException(whyUnreadable(object));
    }
    long[] offsets = new long[blocks + 1];
    ByteBuffer.wrap(bytes).asLongBuffer().get(offsets);
    return new IndexPage(object, mapId, page * ObjectLayout.PAGE_BLOCKS, offsets);
  }

  /** Another version fails every seal, so only a failure pays for a look at the trailer. */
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

  private static boolean isSealed(byte[] bytes, int from, int length, long mapId, long position) {
    ByteBuffer all = ByteBuffer.wrap(bytes);
    return all.getInt(from + length)
        == ObjectLayout.seal(Pieces.checksum(all, from, length), mapId, position);
  }

  public long blockLength(int partition) {
    return ObjectLayout.blockLength(start(partition + 1) - start(partition));
  }

  /**
   * As much as fits in {@code limit} bytes, which is {@link #FRAME} at least.
   *
   * @param offset in the first block, where a piece starts
   * @param last the last partition that is wanted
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

  /** The pieces of a range, verified. It blocks. */
  List<ByteBuffer> read(Range range) throws IOException {
    long from = position(range.partition(), range.offsetInBlock());
    byte[] bytes = new byte[range.storedBytes()];
    object.read(from, bytes);
    List<ByteBuffer> pieces = new ArrayList<>();
    for (int at = 0, partition = range.partition(); at < bytes.length; ) {
      while (start(partition + 1) <= from + at) {
        partition++;
      }
      int length = (int) Math.min(FRAME, start(partition + 1) - from - at) - ObjectLayout.SEAL;
      if (!isSealed(bytes, at, length, mapId, from + at)) {
        throw new DamagedObjectException("the object is damaged in partition " + partition);
      }
      pieces.add(ByteBuffer.wrap(bytes, at, length).slice());
      at += length + ObjectLayout.SEAL;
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
