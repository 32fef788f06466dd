package io.railyard.shuffle.fetch.source;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.transport.memory.Slice;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Bytes that are ready to be read: part of one block, or the ends of some blocks of one owner.
 *
 * @param firstBlock the position in the owner's list of the block that the bytes begin in
 * @param blockEnds where blocks end in the bytes. If any does, the last ends with the bytes.
 * @param slice the hold on the bytes' memory, or null if they are on the heap
 * @param nanos from the credit to its last byte, for a credit's first delivery; otherwise 0
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
public record Delivery(
    OwnerBlocks owner,
    int firstBlock,
    ByteBuffer bytes,
    int[] blockEnds,
    Check check,
    String lane,
    @Nullable Slice slice,
    long nanos)
    implements BlockSource.Result {

  /** What the checksums that the bytes have passed vouch for. */
  public enum Check {
    /** They were computed when the map task wrote the data. */
    END_TO_END,
    /** They were computed when the owner sent the data. */
    TRANSFER,
    /** The engine's fetcher carried the bytes, and they have passed no checksum of Railyard's. */
    NONE
  }

  /** Heap bytes of a single block, which may be its last. */
  static Delivery of(
      OwnerBlocks owner, int block, ByteBuffer bytes, boolean endsBlock, Check check, String lane) {
    int[] ends = endsBlock ? new int[] {bytes.capacity()} : new int[0];
    return new Delivery(owner, block, bytes, ends, check, lane, null, 0);
  }

  public boolean endsMidBlock() {
    return blockEnds.length == 0;
  }

  /** The same bytes in a heap buffer of their own. */
  public Delivery copied() {
    ByteBuffer whole = bytes.duplicate().clear();
    ByteBuffer copy = ByteBuffer.allocate(whole.capacity()).put(whole).flip();
    return new Delivery(owner, firstBlock, copy, blockEnds, check, lane, null, 0);
  }

  public void release() {
    if (slice != null) {
      slice.close();
    }
  }
}
