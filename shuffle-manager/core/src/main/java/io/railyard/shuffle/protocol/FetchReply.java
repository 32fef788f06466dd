package io.railyard.shuffle.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.transport.util.PeerText;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * An owner's answer to a {@link FetchRequest}.
 *
 * <pre>
 * 0 complete:1 written:1 offset:8 (range:4 partition:4 block length:8 crc:4)...
 * 1 range:4 reason (UTF-8, to the end)
 * </pre>
 *
 * A range is named by its position in the request.
 */
public sealed interface FetchReply {
  int MAX_PIECES = 2048;
  int PIECE_BYTES = 20;

  /**
   * One piece of the payload. Its offset in its block and its length follow from the pieces' order.
   */
  record Piece(int range, int partition, long blockLength, int crc) {}

  /**
   * The pieces that the payload holds, in order.
   *
   * @param complete whether they reach the end of the request; if not, ask again from there
   * @param written true if every checksum was computed when the map task wrote the data
   * @param offset where the first piece starts in its block
   */
  record Blocks(boolean complete, boolean written, long offset, List<Piece> pieces)
      implements FetchReply {}

  /** A map output cannot be served. */
  record Lost(int range, String reason) implements FetchReply {}

  default byte[] encode() {
    if (this instanceof Lost lost) {
      byte[] reason = lost.reason().getBytes(UTF_8);
      return ByteBuffer.allocate(5 + reason.length)
          .put((byte) 1)
          .putInt(lost.range())
          .put(reason)
          .array();
    }
    Blocks blocks = (Blocks) this;
    ByteBuffer out = ByteBuffer.allocate(11 + PIECE_BYTES * blocks.pieces().size());
    out.put((byte) 0)
        .put((byte) (blocks.complete() ? 1 : 0))
        .put((byte) (blocks.written() ? 1 : 0))
        .putLong(blocks.offset());
    for (Piece piece : blocks.pieces()) {
      out.putInt(piece.range())
          .putInt(piece.partition())
          .putLong(piece.blockLength())
          .putInt(piece.crc());
    }
    return out.array();
  }

  static FetchReply decode(ByteBuffer in) throws IOException {
    int kind = in.hasRemaining() ? in.get() : -1;
    if (kind == 1 && in.remaining() >= Integer.BYTES) {
      return new Lost(in.getInt(), PeerText.decode(in));
    }
    if (kind != 0 || in.remaining() % PIECE_BYTES != 10) {
      throw new IOException("malformed fetch reply");
    }
    Blocks blocks =
        new Blocks(
            in.get() != 0,
            in.get() != 0,
            in.getLong(),
            new ArrayList<>(in.remaining() / PIECE_BYTES));
    while (in.hasRemaining()) {
      blocks.pieces().add(new Piece(in.getInt(), in.getInt(), in.getLong(), in.getInt()));
    }
    return blocks;
  }
}
