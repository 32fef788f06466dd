package io.railyard.transport.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.transport.util.PeerText;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The header of a request between neighbours.
 *
 * <pre>
 * kind:1  from:4  generation:8  length:4  chunk:4  crc:4  text (UTF-8, to the end)
 * </pre>
 *
 * @param length the length of the whole value, of which the payload is one chunk
 */
@SuppressWarnings("EnumOrdinal") // The order of Kind is part of the protocol.
record CollectiveHeader(
    Kind kind, int from, long generation, int length, int chunk, int crc, String text) {
  private static final int FIXED = 25;
  private static final int MAX_TEXT = 2000;

  enum Kind {
    /**
     * A parent has made the call that the text describes, and so has room for its children's
     * values.
     */
    READY,
    /** The payload is a chunk. */
    DATA,
    /** This generation and all later ones have failed, for the reason in the text. */
    ABORT
  }

  static CollectiveHeader of(Kind kind, int from, long generation, String text) {
    return new CollectiveHeader(
        kind, from, generation, 0, 0, 0, text.substring(0, Math.min(MAX_TEXT, text.length())));
  }

  byte[] encode() {
    byte[] words = text.getBytes(UTF_8);
    return ByteBuffer.allocate(FIXED + words.length)
        .put((byte) kind.ordinal())
        .putInt(from)
        .putLong(generation)
        .putInt(length)
        .putInt(chunk)
        .putInt(crc)
        .put(words)
        .array();
  }

  static CollectiveHeader decode(ByteBuffer in) throws IOException {
    int kind = in.remaining() < FIXED ? -1 : in.get();
    if (kind >= 0 && kind < Kind.values().length) {
      CollectiveHeader header =
          new CollectiveHeader(
              Kind.values()[kind],
              in.getInt(),
              in.getLong(),
              in.getInt(),
              in.getInt(),
              in.getInt(),
              PeerText.decode(in));
      if (header.generation >= 0
          && header.length >= 0
          && header.length <= ChunkedValue.MAX_BYTES
          && header.chunk >= 0
          && header.chunk < ChunkedValue.chunks(header.length)) {
        return header;
      }
    }
    throw new IOException("malformed message of a communication set");
  }
}
