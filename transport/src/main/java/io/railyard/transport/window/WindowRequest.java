package io.railyard.transport.window;

import io.railyard.transport.memory.Atomic;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * What a peer asks a window's owner to do for it. The answer is empty if the window is closed.
 *
 * <pre>
 * generation:8 offset:8 length:4 kind:1 operand:8 expected:8
 * </pre>
 *
 * @param length the bytes to get or put, or an atomic's width
 */
@SuppressWarnings("EnumOrdinal") // The order of Atomic.Kind is part of the protocol.
public record WindowRequest(long generation, long offset, int length, Atomic operation) {
  // Request types below zero are the transport's own.
  public static final int FIND = -1;
  public static final int GET = -2;
  public static final int PUT = -3;
  public static final int ATOMIC = -4;

  private static final int BYTES = 37;

  public byte[] encode() {
    return ByteBuffer.allocate(BYTES)
        .putLong(generation)
        .putLong(offset)
        .putInt(length)
        .put((byte) operation.kind().ordinal())
        .putLong(operation.operand())
        .putLong(operation.expected())
        .array();
  }

  public static WindowRequest decode(ByteBuffer in) throws IOException {
    if (in.remaining() != BYTES || Byte.toUnsignedInt(in.get(20)) >= Atomic.Kind.values().length) {
      throw new IOException("malformed window request");
    }
    return new WindowRequest(
        in.getLong(),
        in.getLong(),
        in.getInt(),
        new Atomic(Atomic.Kind.values()[in.get()], in.getLong(), in.getLong()));
  }
}
