package io.railyard.transport.wire;

import io.railyard.transport.util.Checksums;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Protects the frames of one direction of an authenticated connection, so that the receiver never
 * acts on a damaged frame or waits for a damaged length. For one thread.
 *
 * <pre>
 * checked   length:4 ~length:4 frame CRC32C:4
 * sealed    length:4 ~length:4 encrypted frame, tag:16     the nonce counts the frames
 * </pre>
 */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
final class Envelope {
  static final int HEADER = 2 * Integer.BYTES;

  private final @Nullable AesGcm seal;
  private final int trailer;
  private long counter;

  Envelope(@Nullable AesGcm seal) {
    this.seal = seal;
    this.trailer = seal == null ? Integer.BYTES : AesGcm.TAG;
  }

  /** Takes a frame with its length in front. */
  ByteBuffer wrap(ByteBuffer encoded) {
    int length = encoded.getInt();
    ByteBuffer out = ByteBuffer.allocate(HEADER + length + trailer);
    out.putInt(length + trailer).putInt(~(length + trailer)).put(encoded);
    if (seal == null) {
      out.putInt(crc(out.array(), HEADER, length));
    } else {
      seal.seal(counter++, out.array(), HEADER, length);
    }
    return out.clear();
  }

  static void checkHeader(ByteBuffer header) throws ProtocolException {
    if (header.getInt(0) != ~header.getInt(Integer.BYTES)) {
      throw damaged();
    }
  }

  /** Takes what follows a header, and returns the frame in it. */
  ByteBuffer unwrap(ByteBuffer body) throws ProtocolException {
    int length = body.limit() - trailer;
    if (length < 0
        || !(seal == null
            ? body.getInt(length) == crc(body.array(), 0, length)
            : seal.open(counter++, body.array(), 0, length))) {
      throw damaged();
    }
    return body.limit(length);
  }

  private static int crc(byte[] bytes, int offset, int length) {
    return Checksums.crc32c(ByteBuffer.wrap(bytes, offset, length));
  }

  private static ProtocolException damaged() {
    return new ProtocolException("a frame was damaged on the way");
  }
}
