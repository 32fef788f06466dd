package io.railyard.transport.collective;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Packs several members' values into one byte array.
 *
 * <pre>
 * (length:4  bytes)...
 * </pre>
 */
final class ValueList {
  private ValueList() {}

  static byte[] pack(List<byte[]> values) {
    ByteBuffer out =
        ByteBuffer.allocate(
            ChunkedValue.checkLength(
                values.stream().mapToLong(value -> Integer.BYTES + (long) value.length).sum()));
    values.forEach(value -> out.putInt(value.length).put(value));
    return out.array();
  }

  /** Concatenates packed lists. The format has no header, so the result is a packed list too. */
  static byte[] join(List<byte[]> packs) {
    ByteBuffer out =
        ByteBuffer.allocate(
            ChunkedValue.checkLength(packs.stream().mapToLong(pack -> pack.length).sum()));
    packs.forEach(out::put);
    return out.array();
  }

  static List<byte[]> unpack(byte[] packed) {
    List<byte[]> values = new ArrayList<>();
    for (ByteBuffer in = ByteBuffer.wrap(packed); in.hasRemaining(); ) {
      int length = in.remaining() < Integer.BYTES ? -1 : in.getInt();
      if (length < 0 || length > in.remaining()) {
        throw new IllegalArgumentException("malformed values of a communication set");
      }
      byte[] value = new byte[length];
      in.get(value);
      values.add(value);
    }
    return values;
  }
}
