package io.railyard.shuffle.store;

import io.railyard.shuffle.protocol.Pieces;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;

/** Builds the table of a map output as its bytes are written, block after block. */
final class BlockTableBuilder {
  private final OutputListener copy;
  private final long[] lengths;
  private final CRC32C crc = new CRC32C();
  private final IntStream.Builder sums = IntStream.builder();
  private long blockLength;
  private int nextPartition;

  BlockTableBuilder(int partitions, OutputListener copy) {
    this.copy = copy;
    lengths = new long[partitions];
  }

  void update(byte[] bytes, int offset, int length) {
    copy.write(bytes, offset, length);
    for (int done = 0, step; done < length; done += step) {
      step = Math.min(length - done, Pieces.PIECE - (int) (blockLength % Pieces.PIECE));
      crc.update(bytes, offset + done, step);
      blockLength += step;
      if (blockLength % Pieces.PIECE == 0) {
        endPiece();
      }
    }
  }

  /** Assigns the bytes since the last call to this partition. Skipped partitions are empty. */
  void endBlock(int partition) {
    if (partition < nextPartition) {
      throw new IllegalStateException("partition " + partition + " is out of order");
    }
    if (blockLength % Pieces.PIECE != 0) {
      endPiece();
    }
    copy.endBlock(partition);
    lengths[partition] = blockLength;
    blockLength = 0;
    nextPartition = partition + 1;
  }

  long[] lengths() {
    return lengths.clone();
  }

  BlockTable build() {
    return BlockTable.of(lengths, sums.build().toArray());
  }

  private void endPiece() {
    sums.add((int) crc.getValue());
    crc.reset();
  }
}
