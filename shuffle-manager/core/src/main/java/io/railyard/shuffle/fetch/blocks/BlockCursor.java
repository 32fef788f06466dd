package io.railyard.shuffle.fetch.blocks;

import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.transport.memory.FileAccess;
import java.util.stream.IntStream;

/** How far one owner's blocks have arrived. Only the source that is fetching them uses it. */
public final class BlockCursor {
  /** A position in an owner's list. {@code blockLength} is known once {@code offset} is past 0. */
  public record Place(int block, long offset, long blockLength) {
    public Place after(int bytes, long length) {
      return offset + bytes < length
          ? new Place(block, offset + bytes, length)
          : new Place(block + 1, 0, 0);
    }
  }

  private final OwnerBlocks owner;
  private final int shuffleId;
  private final SizeCorrection ofThisOwner = new SizeCorrection();
  private final SizeCorrection ofAllOwners;
  private Place place = new Place(0, 0, 0);

  /** One reader's cursors share {@code ofAllOwners}, for the owners that have sent nothing yet. */
  public BlockCursor(OwnerBlocks owner, int shuffleId, SizeCorrection ofAllOwners) {
    this.owner = owner;
    this.shuffleId = shuffleId;
    this.ofAllOwners = ofAllOwners;
  }

  /** A cursor at the start of another owner's blocks, for the same reader. */
  public BlockCursor over(OwnerBlocks other) {
    return new BlockCursor(other, shuffleId, ofAllOwners);
  }

  public OwnerBlocks owner() {
    return owner;
  }

  public Place place() {
    return place;
  }

  public void moveTo(Place other) {
    place = other;
  }

  public boolean isInsideBlock() {
    return place.offset() > 0;
  }

  public boolean isDone() {
    return place.block() == owner.size();
  }

  /** Corrects the estimates of the blocks to come by the true length of one that has arrived. */
  public void learnLength(int block, long length) {
    long estimate = owner.estimate(block, block + 1);
    ofThisOwner.add(estimate, length);
    ofAllOwners.add(estimate, length);
  }

  /** About how many bytes lie between the cursor and a later block. */
  public long bytesBefore(int block) {
    int whole = place.block() + (isInsideBlock() ? 1 : 0);
    return place.blockLength() - place.offset() + expectedBytes(whole, block);
  }

  /** The mean of the bytes to expect in a block. */
  public long typicalBlock() {
    return expectedBytes(0, owner.size()) / owner.size();
  }

  private long expectedBytes(int from, int to) {
    return (ofThisOwner.isEmpty() ? ofAllOwners : ofThisOwner).apply(owner.estimate(from, to));
  }

  /** The block after the last that a request for about that many bytes should name. */
  public int requestEnd(long bytes) {
    int block = place.block() + 1;
    for (int ranges = 1; block < owner.size(); block++) {
      if (!owner.continuesRange(block)
          && (ranges++ == FetchRequest.MAX_RANGES
              || expectedBytes(place.block() + 1, block) > bytes)) {
        break;
      }
    }
    return block;
  }

  /** A request for the blocks from the cursor up to an end that {@link #requestEnd} gave. */
  public FetchRequest request(int end, FileAccess files) {
    int first = place.block();
    int[] firstBlocks =
        IntStream.range(first, end)
            .filter(block -> block == first || !owner.continuesRange(block))
            .toArray();
    int count = firstBlocks.length;
    long[] mapIds = new long[count];
    int[] starts = new int[count];
    int[] ends = new int[count];
    for (int i = 0; i < count; i++) {
      mapIds[i] = owner.mapId(firstBlocks[i]);
      starts[i] = i == 0 ? owner.partition(first) : owner.rangeStart(firstBlocks[i]);
      ends[i] = owner.rangeEnd((i + 1 < count ? firstBlocks[i + 1] : end) - 1);
    }
    return new FetchRequest(shuffleId, place.offset(), files, mapIds, starts, ends);
  }
}
