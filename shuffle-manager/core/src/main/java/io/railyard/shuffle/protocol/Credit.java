package io.railyard.shuffle.protocol;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A request for the next bytes of a stream, for which the reader has reserved that much memory.
 *
 * <pre>
 * stream:8 bytes:4 [fetch request]
 * </pre>
 *
 * @param stream the random id that the reader gave the stream, or {@link #SINGLE}
 * @param request what the stream holds. Credits may overtake each other, so every credit carries
 *     the request until the first reply arrives.
 */
public record Credit(long stream, int bytes, @Nullable FetchRequest request) {
  public static final int TYPE = 1;

  /** The id of a stream with only one reply. The owner keeps no state for such a stream. */
  public static final long SINGLE = 0;

  private static final int FIXED = 12;

  public byte[] encode() {
    byte[] opening = request == null ? new byte[0] : request.encode();
    return ByteBuffer.allocate(FIXED + opening.length)
        .putLong(stream)
        .putInt(bytes)
        .put(opening)
        .array();
  }

  public static Credit decode(ByteBuffer in) throws IOException {
    if (in.remaining() < FIXED || in.getInt(in.position() + Long.BYTES) < 1) {
      throw new IOException("malformed fetch credit");
    }
    return new Credit(
        in.getLong(), in.getInt(), in.hasRemaining() ? FetchRequest.decode(in) : null);
  }
}
