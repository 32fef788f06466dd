package io.railyard.shuffle.protocol;

import io.railyard.transport.memory.FileAccess;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Asks an owner for a list of blocks. The list is written as ranges, each of which is some
 * consecutive partitions of one map. The owner sends the ranges' non-empty blocks in that order.
 *
 * <pre>
 * shuffle:4 offset:8 files:1 (map id:8 start:4 end:4)...
 * </pre>
 *
 * @param offset where to begin in the first block, which is a whole number of pieces
 * @param files how the reader can read the owner's files in place
 * @param ends the partition after each range's last
 */
// The arrays are never compared or changed, and the order of FileAccess is part of the protocol.
@SuppressWarnings({"ArrayRecordComponent", "EnumOrdinal"})
public record FetchRequest(
    int shuffleId, long offset, FileAccess files, long[] mapIds, int[] starts, int[] ends) {
  public static final int MAX_RANGES = 2048;
  public static final int RANGE_BYTES = 16;
  private static final int FIXED = 13;

  public FetchRequest {
    boolean valid =
        offset >= 0
            && offset % Pieces.PIECE == 0
            && mapIds.length > 0
            && mapIds.length <= MAX_RANGES;
    for (int i = 0; valid && i < mapIds.length; i++) {
      valid = starts[i] >= 0 && starts[i] < ends[i];
    }
    if (!valid) {
      throw new IllegalArgumentException("its numbers are out of range");
    }
  }

  /** The number of ranges. */
  public int size() {
    return mapIds.length;
  }

  public byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(FIXED + RANGE_BYTES * size());
    out.putInt(shuffleId).putLong(offset).put((byte) files.ordinal());
    for (int i = 0; i < size(); i++) {
      out.putLong(mapIds[i]).putInt(starts[i]).putInt(ends[i]);
    }
    return out.array();
  }

  public static FetchRequest decode(ByteBuffer in) throws IOException {
    if (in.remaining() % RANGE_BYTES != FIXED) {
      throw new IOException("malformed fetch request: " + in.remaining() + " bytes");
    }
    int shuffleId = in.getInt();
    long offset = in.getLong();
    int files = in.get();
    long[] mapIds = new long[in.remaining() / RANGE_BYTES];
    int[] starts = new int[mapIds.length];
    int[] ends = new int[mapIds.length];
    for (int i = 0; i < mapIds.length; i++) {
      mapIds[i] = in.getLong();
      starts[i] = in.getInt();
      ends[i] = in.getInt();
    }
    try {
      return new FetchRequest(shuffleId, offset, FileAccess.values()[files], mapIds, starts, ends);
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new IOException("malformed fetch request: " + e.getMessage(), e);
    }
  }
}
