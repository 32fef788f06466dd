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
  private final ByteBuffer seal = ByteBuffer.allocate(ObjectLayout.SEAL);
  private long position;
  private int unsealed;
  private int blocksEnded;

  ObjectWriter(long mapId, int partitions, Target target) {
    this.mapId = mapId;
    this.target = target;
    offsets = new long[partitions + 1];
  }

  void write(byte[] bytes, int offset, int length) {
    for (int done = 0, step; done < length; done += step) {
      step = Math.min(length - done, Pieces.PIECE - unsealed);
      append(bytes, offset + done, step);
      if (unsealed == Pieces.PIECE) {
        seal();
      }
    }
  }

  /** Partitions must ascend. Those that are skipped are empty. */
  void endBlock(int partition) {
    if (unsealed > 0) {
      seal();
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
      seal();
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
    unsealed += length;
    position += length;
  }

  private void seal() {
    seal.putInt(0, ObjectLayout.seal((int) crc.getValue(), mapId, position - unsealed));
    target.write(seal.array(), 0, ObjectLayout.SEAL);
    position += ObjectLayout.SEAL;
    unsealed = 0;
    crc.reset();
  }
}
