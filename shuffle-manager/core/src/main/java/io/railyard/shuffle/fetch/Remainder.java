package io.railyard.shuffle.fetch;

import io.railyard.shuffle.protocol.Pieces;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rest of a block whose owner went away in the middle of it, read through the engine. */
final class Remainder {
  private final BlockCursor cursor;
  private final IOException cause;
  private FetchObserver.@Nullable EngineBlock block;

  Remainder(BlockCursor cursor, IOException cause) {
    this.cursor = cursor;
    this.cause = cause;
  }

  /** The next chunk of the block, with no checksum, on the reader's thread. */
  Delivery next(FetchObserver observer) throws FetchException {
    BlockCursor.Place from = cursor.place();
    try {
      if (block == null) {
        block = observer.resume(cursor.owner(), from.block(), cause);
        block.bytes().skipNBytes(from.offset());
      }
      long left = from.blockLength() - from.offset();
      int wanted = (int) Math.min(Pieces.PIECE, left);
      byte[] bytes = block.bytes().readNBytes(wanted);
      if (bytes.length < wanted || (wanted == left && block.bytes().read() >= 0)) {
        throw new IOException("the engine's copy has another length");
      }
      if (wanted == left) {
        block.bytes().close();
      }
      cursor.moveTo(from.after(wanted, from.blockLength()));
      int[] ends = wanted == left ? new int[] {wanted} : new int[0];
      PieceGroup part = new PieceGroup(from, ByteBuffer.wrap(bytes), ends, List.of(), false);
      return new Delivery(cursor.owner(), part, block.lane(), null, 0, 0);
    } catch (IOException e) {
      throw new FetchException(cursor.owner(), from.block(), "its rest cannot be read: " + e, e);
    }
  }
}
