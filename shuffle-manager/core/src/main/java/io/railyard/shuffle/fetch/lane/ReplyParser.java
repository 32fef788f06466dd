package io.railyard.shuffle.fetch.lane;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.shuffle.protocol.Pieces;
import io.railyard.transport.memory.FileAccess;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Checks the replies to one request against the list of expected blocks, and moves the cursor past
 * them. The checksums are left to whoever reads the bytes.
 *
 * @param end the block after the request's last
 */
record ReplyParser(BlockCursor cursor, FetchRequest request, int end) {
  /** Makes the request for about that many bytes, from the cursor on. */
  static ReplyParser request(BlockCursor cursor, long bytes, FileAccess files) {
    int end = cursor.requestEnd(bytes);
    return new ReplyParser(cursor, cursor.request(end, files), end);
  }

  /**
   * Cuts a reply into groups of pieces. The cursor stays where it was if this throws.
   *
   * @param room how many bytes the reply could have had
   */
  List<PieceGroup> accept(FetchReply reply, ByteBuffer bytes, int room) throws FetchException {
    if (reply instanceof FetchReply.Lost lost) {
      throw lost(lost);
    }
    FetchReply.Blocks blocks = (FetchReply.Blocks) reply;
    List<FetchReply.Piece> pieces = blocks.pieces();
    BlockCursor.Place next = cursor.place();
    if (!pieces.isEmpty() && blocks.offset() != next.offset()) {
      throw failure(next.block(), "the reply starts at another byte");
    }
    List<PieceGroup> groups = new ArrayList<>();
    int[] ends = new int[pieces.size()];
    int at = 0;
    for (int first = 0, i = 0; i < pieces.size(); first = i) {
      BlockCursor.Place from = next;
      int length = 0;
      for (; i < pieces.size(); i++) {
        int size = sizeAt(next, pieces.get(i), bytes.limit() - at - length);
        if (length + size > Pieces.PIECE) {
          break;
        }
        if (next.offset() == 0) {
          cursor.learnLength(next.block(), pieces.get(i).blockLength());
        }
        length += size;
        ends[i] = length;
        next = next.after(size, pieces.get(i).blockLength());
      }
      groups.add(
          new PieceGroup(
              from,
              bytes.slice(at, length),
              Arrays.copyOfRange(ends, first, first + next.block() - from.block()),
              cursor.owner().hasChecksums() ? pieces.subList(first, i) : List.of(),
              blocks.written()));
      at += length;
    }
    if (at != bytes.limit()) {
      throw failure(cursor.place().block(), "the reply has more bytes than it lists");
    }
    if (blocks.complete() && next.block() < end) {
      throw notAsListed(next.block());
    }
    if (at == 0 && room >= Pieces.PIECE) {
      throw failure(cursor.place().block(), "the reply is empty");
    }
    cursor.moveTo(next);
    return groups;
  }

  /** The size of a piece, which must be the one that is due at that place. */
  private int sizeAt(BlockCursor.Place at, FetchReply.Piece piece, int bytesLeft)
      throws FetchException {
    if (at.block() == end
        || !isOfMap(at.block(), piece.range())
        || piece.partition() != cursor.owner().partition(at.block())) {
      throw notAsListed(at.block());
    }
    long size = Math.min(Pieces.PIECE, piece.blockLength() - at.offset());
    if ((at.offset() > 0 && piece.blockLength() != at.blockLength())
        || size <= 0
        || size > bytesLeft) {
      throw failure(at.block(), "its length does not match its bytes");
    }
    return (int) size;
  }

  /** Whether the block belongs to the map that this range of the request names. */
  private boolean isOfMap(int block, int range) {
    return range >= 0
        && range < request.size()
        && request.mapIds()[range] == cursor.owner().mapId(block);
  }

  /** The failure names the lost map's first block that has yet to arrive. */
  FetchException lost(FetchReply.Lost lost) {
    int first = cursor.place().block();
    return failure(
        IntStream.range(first, end)
            .filter(block -> isOfMap(block, lost.range()))
            .findFirst()
            .orElse(first),
        lost.reason());
  }

  private FetchException notAsListed(int block) {
    return failure(
        Math.min(block, end - 1),
        "the map output does not hold the blocks that were listed for it");
  }

  private FetchException failure(int block, String reason) {
    return new FetchException(cursor.owner(), block, reason, null);
  }
}
