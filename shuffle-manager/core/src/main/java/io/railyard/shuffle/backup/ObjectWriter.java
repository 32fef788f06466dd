package io.railyard.shuffle.backup;

import io.railyard.shuffle.protocol.Pieces;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/** Turns the blocks of a map output into an object of the {@link ObjectLayout}. For one thread. */
final class ObjectWriter {
  interface Target {
    void write(byte[] bytes, int offset, int length);
  }

  private final long mapId;
  private final Target target;
  private final long[] offsets;
  private final CRC32C crc = new CRC32C();
  private final ByteBuffer checksum = ByteBuffer.allocate(ObjectLayout.CHECKSUM_BYTES);
  private long position;
  private int bytesSinceChecksum;
  private int blocksEnded;

  ObjectWriter(long mapId, int partitions, Target target) {
    this.mapId = mapId;
    this.target = target;
    offsets = new long[partitions + 1];
  }

  void write(byte[] bytes, int offset, int length) {
    for (int done = 0, step; done < length; done += step) {
      step = Math.min(length - done, Pieces.PIECE - bytesSinceChecksum);
      append(bytes, offset + done, step);
      if (bytesSinceChecksum == Pieces.PIECE) {
        appendChecksum();
      }
    }
  }

  /** Partitions must ascend. Skipped partitions are empty. */
  void endBlock(int partition) {
    if (bytesSinceChecksum > 0) {
      appendChecksum();
    }
    Arrays.fill(offsets, blocksEnded, partition + 1, offsets[blocksEnded]);
    blocksEnded = partition + 1;
    offsets[blocksEnded] = position;
  }

  void finish() {
    int partitions = offsets.length - 1;
    Arrays.fill(offsets, blocksEnded, offsets.length, position);
    for (int page = 0; page < ObjectLayout.pages(partitions); page++) {
      int count = ObjectLayout.blocksOnPage(page, partitions) + 1;
      ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES * count);
      bytes.asLongBuffer().put(offsets, page * ObjectLayout.PAGE_BLOCKS, count);
      append(bytes.array(), 0, bytes.capacity());
      appendChecksum();
    }
    ByteBuffer trailer = ByteBuffer.allocate(ObjectLayout.TRAILER);
    target.write(
        trailer.putInt(ObjectLayout.MAGIC).putInt(ObjectLayout.VERSION).array(),
        0,
        ObjectLayout.TRAILER);
  }

  private void append(byte[] bytes, int offset, int length) {
    crc.update(bytes, offset, length);
    target.write(bytes, offset, length);
    bytesSinceChecksum += length;
    position += length;
  }

  private void appendChecksum() {
    checksum.putInt(
        0, ObjectLayout.checksum((int) crc.getValue(), mapId, position - bytesSinceChecksum));
    target.write(checksum.array(), 0, ObjectLayout.CHECKSUM_BYTES);
    position += ObjectLayout.CHECKSUM_BYTES;
    bytesSinceChecksum = 0;
    crc.reset();
  }
}
