package io.railyard.shuffle.fetch.lane;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.Pieces;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * As much of a reply as is verified and read while it is in the processor's cache: one piece from
 * inside a block, or some pieces that each end a block. The reader can therefore turn to another
 * owner after the last whole block of a reply.
 *
 * @param blockEnds where blocks end in the bytes
 * @param pieces the pieces whose checksums are to be verified, which is all of them or none
 * @param written true if the checksums were computed when the map task wrote the data
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
record PieceGroup(
    BlockCursor.Place from,
    ByteBuffer bytes,
    int[] blockEnds,
    List<FetchReply.Piece> pieces,
    boolean written) {

  void verify(OwnerBlocks owner) throws FetchException {
    for (int i = 0, at = 0; i < pieces.size(); i++) {
      int end = blockEnds.length == 0 ? bytes.capacity() : blockEnds[i];
      if (Pieces.checksum(bytes, at, end - at) != pieces.get(i).crc()) {
        String reason =
            "its checksum fails at byte " + (i == 0 ? from.offset() : 0) + " of the block";
        throw FetchException.corrupt(owner, from.block() + i, reason, null);
      }
      at = end;
    }
  }
}
