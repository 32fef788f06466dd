package io.railyard.shuffle.protocol;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * An owner's answer to a {@link Credit}.
 *
 * <pre>
 * number:4 fetch reply
 * -1:4     busy
 * -2:4     unknown stream
 * -3:4     busy, and serving others
 * </pre>
 */
public sealed interface CreditReply {
  /** A stream's replies are numbered from 0, and may arrive in another order. */
  record Next(int number, FetchReply reply) implements CreditReply {}

  /** The credit was not used, and the stream has not moved. */
  enum Unused implements CreditReply {
    /** The owner has no room for this reader now. */
    BUSY,
    /** The owner has forgotten the stream. */
    UNKNOWN,
    /** The same as {@link #BUSY}, but the owner has recently read another reply from its disk. */
    BUSY_SERVING
  }

  default byte[] encode() {
    if (this instanceof Next next) {
      byte[] reply = next.reply().encode();
      return ByteBuffer.allocate(Integer.BYTES + reply.length)
          .putInt(next.number())
          .put(reply)
          .array();
    }
    int number =
        switch ((Unused) this) {
          case BUSY -> -1;
          case UNKNOWN -> -2;
          case BUSY_SERVING -> -3;
        };
    return ByteBuffer.allocate(Integer.BYTES).putInt(number).array();
  }

  static CreditReply decode(ByteBuffer in) throws IOException {
    int number = in.remaining() < Integer.BYTES ? Integer.MIN_VALUE : in.getInt();
    return switch (number) {
      case -1 -> Unused.BUSY;
      case -2 -> Unused.UNKNOWN;
      case -3 -> Unused.BUSY_SERVING;
      default -> {
        if (number < 0) {
          throw new IOException("malformed fetch reply");
        }
        yield new Next(number, FetchReply.decode(in));
      }
    };
  }
}
