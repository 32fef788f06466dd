package io.railyard.transport.wire;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Cuts a byte stream into frames, and copies unframed data to where it was asked for. */
final class FrameReader {
  /** Takes each whole frame. */
  interface Sink {
    void accept(Frame frame) throws IOException;
  }

  private final ByteBuffer length = ByteBuffer.allocate(Integer.BYTES);
  private final Queue<ByteBuffer> targets = new ArrayDeque<>();
  private int limit = FrameCodec.MAX_HANDSHAKE_FRAME;
  private @Nullable ByteBuffer partial;
  private Runnable filled = () -> {};

  /** Allows full-sized frames, which only an authenticated peer may make us buffer. */
  void trust() {
    limit = FrameCodec.MAX_FRAME;
  }

  /** Sends the bytes that follow the current frame into {@code buffers}, then runs the action. */
  void divert(List<ByteBuffer> buffers, Runnable whenFilled) {
    buffers.stream().filter(ByteBuffer::hasRemaining).forEach(targets::add);
    filled = whenFilled;
    if (targets.isEmpty()) {
      whenFilled.run();
    }
  }

  /** Consumes all of {@code in} and keeps no reference to it. */
  void feed(ByteBuffer in, Sink sink) throws IOException {
    while (in.hasRemaining()) {
      if (!targets.isEmpty()) {
        if (fill(targets.element(), in)) {
          targets.remove();
          if (targets.isEmpty()) {
            filled.run();
          }
        }
      } else if (partial != null) {
        ByteBuffer frame = partial;
        if (fill(frame, in)) {
          partial = null;
          sink.accept(FrameCodec.decode(frame.flip()));
        }
      } else if (fill(length, in)) {
        int size = length.getInt(0);
        length.clear();
        if (size < 1 || size > limit) {
          throw new ProtocolException(
              "a frame of %d bytes, where 1 to %d are allowed"
                  .formatted(Integer.toUnsignedLong(size), limit));
        }
        partial = ByteBuffer.allocate(size);
      }
    }
  }

  private static boolean fill(ByteBuffer target, ByteBuffer in) {
    int count = Math.min(target.remaining(), in.remaining());
    target.put(target.position(), in, in.position(), count).position(target.position() + count);
    in.position(in.position() + count);
    return !target.hasRemaining();
  }
}
