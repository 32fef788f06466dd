package io.railyard.shuffle.fetch;

import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.shuffle.protocol.Pieces;
import io.railyard.transport.memory.FileAccess;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** How far one owner's blocks have arrived. For one thread at a time. */
final class BlockCursor {
  /** {@code blockLength} is known once {@code offset} is past 0. */
  record Place(int block, long offset, long blockLength) {
    Place after(int bytes, long length) {
      return offset + bytes < length
          ? new Place(block, offset + bytes, length)
          : new Place(block + 1, 0, 0);
    }
  }

  private final OwnerBlocks owner;
  private final int shuffleId;
  private final int start;
  private final int end;
  private Place place = new Place(0, 0, 0);
  private final SizeCorrection ofThisOwner = new SizeCorrection();
  private final SizeCorrection ofAllOwners;

  /**
   * {@code ofAllOwners} is shared by one reader's cursors, for owners that have sent nothing yet.
   */
  BlockCursor(OwnerBlocks owner, int shuffleId, int start, int end, SizeCorrection ofAllOwners) {
    this.ofAllOwners = ofAllOwners;
    this.owner = owner;
    this.shuffleId = shuffleId;
    this.start = start;
    this.end = end;
  }

  /** At the start of another owner's blocks, for the same reader. */
  BlockCursor over(OwnerBlocks other) {
    return new BlockCursor(other, shuffleId, start, end, ofAllOwners);
  }

  OwnerBlocks owner() {
    return owner;
  }

  Place place() {
    return place;
  }

  void moveTo(Place other) {
    place = other;
  }

  boolean isDone() {
    return place.block() == owner.size();
  }

  /** About how many bytes lie between here and that block, which is further on. */
  long bytesBefore(int block) {
    int whole = place.block() + (place.offset() > 0 ? 1 : 0);
    return place.blockLength() - place.offset() + expectedBytes(whole, block);
  }

  /** The mean of the bytes to expect in a block. */
  long typicalBlock() {
    return expectedBytes(0, owner.size()) / owner.size();
  }

  private long expectedBytes(int from, int to) {
    return (ofThisOwner.isEmpty() ? ofAllOwners : ofThisOwner).apply(owner.estimate(from, to));
  }

  /** The block after the last that a request for about that many bytes should name. */
  int reach(long bytes) {
    int block = place.block() + 1;
    for (int maps = 1; block < owner.size(); block++) {
      if (owner.mapId(block) != owner.mapId(block - 1)
          && (maps++ == FetchRequest.MAX_MAPS || expectedBytes(place.block() + 1, block) > bytes)) {
        break;
      }
    }
    return block;
  }

  /** Asks for the blocks from here up to one that {@link #reach} gave. */
  FetchRequest request(int reach, int maxBytes, FileAccess files) {
    long[] maps = new long[Math.min(FetchRequest.MAX_MAPS, reach - place.block())];
    int count = 0;
    for (int i = place.block(); i < reach; i++) {
      if (i == place.block() || owner.mapId(i) != owner.mapId(i - 1)) {
        maps[count++] = owner.mapId(i);
      }
    }
    return new FetchRequest(
        shuffleId,
        start,
        end,
        owner.partition(place.block()),
        place.offset(),
        maxBytes,
        (byte) 0,
        files,
        Arrays.copyOf(maps, count));
  }

  /**
   * Checks a reply against the list of expected blocks, and moves past it. The checksums are left
   * to whoever reads the parts. The cursor stays where it was if this throws.
   *
   * @param room how many bytes the reply could have had
   */
  List<PieceGroup> accept(FetchRequest request, FetchReply reply, ByteBuffer bytes, int room)
      throws FetchException {
    long[] maps = request.mapIds();
    if (reply instanceof FetchReply.Lost lost) {
      throw lost(request, lost);
    }
    FetchReply.Blocks blocks = (FetchReply.Blocks) reply;
    List<FetchReply.Piece> pieces = blocks.pieces();
    if (!pieces.isEmpty() && blocks.offset() != place.offset()) {
      throw new FetchException(owner, place.block(), "the reply starts at another byte", null);
    }
    List<PieceGroup> parts = new ArrayList<>();
    int[] ends = new int[pieces.size()];
    Place next = place;
    int at = 0;
    for (int first = 0, i = 0; i < pieces.size(); first = i) {
      Place from = next;
      int length = 0;
      for (; i < pieces.size(); i++) {
        int size = sizeAt(next, maps, pieces.get(i), bytes.limit() - at - length);
        if (length + size > Pieces.PIECE) {
          break;
        }
        if (next.offset() == 0) {
          long estimate = owner.estimate(next.block(), next.block() + 1);
          ofThisOwner.add(estimate, pieces.get(i).blockLength());
          ofAllOwners.add(estimate, pieces.get(i).blockLength());
        }
        length += size;
        ends[i] = length;
        next = next.after(size, pieces.get(i).blockLength());
      }
      parts.add(
          new PieceGroup(
              from,
              bytes.slice(at, length),
              Arrays.copyOfRange(ends, first, first + next.block() - from.block()),
              owner.isForeign() ? List.of() : pieces.subList(first, i),
              blocks.written()));
      at += length;
    }
    if (at != bytes.limit()) {
      throw new FetchException(
          owner, place.block(), "the reply has more bytes than it lists", null);
    }
    if (blocks.complete() && next.block() < owner.size() && names(maps, next.block())) {
      throw notAsListed(next.block());
    }
    if (at == 0 && room >= Pieces.PIECE) {
      throw new FetchException(owner, place.block(), "the reply is empty", null);
    }
    place = next;
    return parts;
  }

  /** The size of a piece, which must be the one that is due at that place. */
  private int sizeAt(Place at, long[] maps, FetchReply.Piece piece, int bytesLeft)
      throws FetchException {
    if (at.block() == owner.size()
        || piece.map() < 0
        || piece.map() >= maps.length
        || maps[piece.map()] != owner.mapId(at.block())
        || piece.partition() != owner.partition(at.block())) {
      throw notAsListed(at.block());
    }
    long size = Math.min(Pieces.PIECE, piece.blockLength() - at.offset());
    if ((at.offset() > 0 && piece.blockLength() != at.blockLength())
        || size <= 0
        || size > bytesLeft) {
      throw new FetchException(owner, at.block(), "its length does not match its bytes", null);
    }
    return (int) size;
  }

  private boolean names(long[] maps, int block) {
    return Arrays.stream(maps).anyMatch(map -> map == owner.mapId(block));
  }

  private FetchException notAsListed(int block) {
    return new FetchException(
        owner,
        Math.min(block, owner.size() - 1),
        "the map output does not hold the blocks that were listed for it",
        null);
  }

  /** Names the first block that has yet to come of the map that is lost. */
  FetchException lost(FetchRequest request, FetchReply.Lost lost) {
    long[] maps = request.mapIds();
    int map = lost.map();
    int block =
        IntStream.range(place.block(), owner.size())
            .filter(i -> map >= 0 && map < maps.length && owner.mapId(i) == maps[map])
            .findFirst()
            .orElse(place.block());
    return new FetchException(owner, block, lost.reason(), null);
  }
}
