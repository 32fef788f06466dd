package io.railyard.shuffle.fetch;

import io.railyard.transport.memory.Slice;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A part of one owner's bytes, and its hold on the memory that it is in.
 *
 * @param slice null if that memory is on the heap
 * @param frees the size of the whole buffer if this is its last part, or else 0
 * @param nanos from the credit to its last byte if this is the first part, or else 0
 */
record Delivery(
    OwnerBlocks owner, PieceGroup part, String lane, @Nullable Slice slice, int frees, long nanos) {

  /** The same bytes, already verified, in a heap buffer of their own. */
  Delivery copied() {
    ByteBuffer whole = part.bytes().duplicate().clear();
    ByteBuffer copy = ByteBuffer.allocate(whole.capacity()).put(whole).flip();
    return new Delivery(
        owner,
        new PieceGroup(part.from(), copy, part.blockEnds(), List.of(), part.written()),
        lane,
        null,
        0,
        0);
  }

  void release() {
    if (slice != null) {
      slice.close();
    }
  }
}
