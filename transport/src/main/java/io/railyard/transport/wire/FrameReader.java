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

  /** The buffer of a longer frame grows only as its bytes arrive. */
  private static final int SMALL_FRAME = 64 << 10;

  private final Queue<ByteBuffer> targets = new ArrayDeque<>();
  private ByteBuffer header = ByteBuffer.allocate(Integer.BYTES);
  private @Nullable Envelope envelope;
  private @Nullable ByteBuffer partial;
  private int expected;
  private Runnable filled = () -> {};

  /** Expects envelopes, and allows full-sized frames: only an authenticated peer may send those. */
  void trust(Envelope incoming) {
    envelope = incoming;
    header = ByteBuffer.allocate(Envelope.HEADER);
  }

  /** Sends the bytes that follow the current frame into {@code buffers}, then runs the action. */
  void divert(List<ByteBuffer> buffers, Runnable whenFilled) {
    buffers.stream().filter(ByteBuffer::hasRemaining).forEach(targets::add);
    filled = whenFilled;
    if (targets.isEmpty()) {
      whenFilled.run();
    }
  }

  /** Where the next bytes of the stream belong, if they are unframed data. */
  @Nullable ByteBuffer target() {
    return targets.peek();
  }

  /** Notes that bytes were received straight into {@link #target}. */
  void advance(int count) {
    ByteBuffer target = targets.element();
    if (!target.position(target.position() + count).hasRemaining()) {
      nextTarget();
    }
  }

  private void nextTarget() {
    targets.remove();
    if (targets.isEmpty()) {
      filled.run();
    }
  }

  boolean isInLargeFrame() {
    return held() > 0 && expected > SMALL_FRAME;
  }

  /** The heap that an unfinished frame takes. */
  int held() {
    return partial == null ? 0 : partial.capacity();
  }

  /** Drops an unfinished frame, because no more bytes will come. */
  void end() {
    partial = null;
  }

  /** Consumes all of {@code in} and keeps no reference to it. */
  void feed(ByteBuffer in, Sink sink) throws IOException {
    while (in.hasRemaining()) {
      if (!targets.isEmpty()) {
        if (fill(targets.element(), in)) {
          nextTarget();
        }
      } else if (partial != null) {
        ByteBuffer frame = partial;
        if (fill(frame, in) && frame.capacity() < expected) {
          partial = ByteBuffer.allocate(Math.min(expected, 4 * frame.capacity())).put(frame.flip());
        } else if (!frame.hasRemaining()) {
          partial = null;
          frame.flip();
          sink.accept(FrameCodec.decode(envelope == null ? frame : envelope.unwrap(frame)));
        }
      } else if (fill(header, in)) {
        expected = size(header.clear());
        partial = ByteBuffer.allocate(Math.min(expected, SMALL_FRAME));
      }
    }
  }

  private int size(ByteBuffer whole) throws ProtocolException {
    if (envelope != null) {
      Envelope.checkHeader(whole);
    }
    int size = whole.getInt(0);
    int limit = envelope == null ? FrameCodec.MAX_HANDSHAKE_FRAME : FrameCodec.MAX_FRAME;
    if (size < 1 || size > limit) {
      throw new ProtocolException(
          "a frame of %d bytes, where 1 to %d are allowed"
              .formatted(Integer.toUnsignedLong(size), limit));
    }
    return size;
  }

  private static boolean fill(ByteBuffer target, ByteBuffer in) {
    int count = Math.min(target.remaining(), in.remaining());
    target.put(target.position(), in, in.position(), count).position(target.position() + count);
    in.position(in.position() + count);
    return !target.hasRemaining();
  }
}
