package io.railyard.shuffle.fetch;

import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.Pieces;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * As much of a reply as is checked and read while it is in the processor's cache: one piece from
 * inside a block, or some pieces that each end one. So a reader can turn to another owner after the
 * last whole block of a reply.
 *
 * @param blockEnds where blocks end in the bytes
 * @param pieces those whose checksums are to be checked: all or none
 * @param written whether the checksums are as old as the bytes
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
record PieceGroup(
    BlockCursor.Place from,
    ByteBuffer bytes,
    int[] blockEnds,
    List<FetchReply.Piece> pieces,
    boolean written) {

  /** Bytes that differ from their checksum: worth asking for again, since the wire may be why. */
  static final class CorruptException extends FetchException {
    private static final long serialVersionUID = 1;

    CorruptException(OwnerBlocks owner, int block, long offset) {
      super(owner, block, "its checksum fails at byte " + offset + " of the block", null);
    }
  }

  boolean endsMidBlock() {
    return blockEnds.length == 0;
  }

  void verify(OwnerBlocks owner) throws CorruptException {
    for (int i = 0, at = 0; i < pieces.size(); i++) {
      int end = endsMidBlock() ? bytes.capacity() : blockEnds[i];
      if (Pieces.checksum(bytes, at, end - at) != pieces.get(i).crc()) {
        throw new CorruptException(owner, from.block() + i, i == 0 ? from.offset() : 0);
      }
      at = end;
    }
  }
}
