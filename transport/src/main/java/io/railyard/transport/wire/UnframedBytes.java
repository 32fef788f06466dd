package io.railyard.transport.wire;

import io.netty.buffer.Unpooled;
import io.netty.channel.DefaultFileRegion;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Unframed bytes to send, which this process does not copy. */
public final class UnframedBytes {
  /** Makes what Netty writes for a range of the bytes. */
  private interface Parts {
    Object of(int from, int count);
  }

  private final int length;
  private final Parts parts;

  private UnframedBytes(int length, Parts parts) {
    this.length = length;
    this.parts = parts;
  }

  public static UnframedBytes of(ByteBuffer bytes) {
    return new UnframedBytes(
        bytes.remaining(),
        (from, count) -> Unpooled.wrappedBuffer(bytes.slice(bytes.position() + from, count)));
  }

  /** A range that is in the page cache, since an event loop sends it. The file stays open. */
  public static UnframedBytes of(FileChannel file, long position, int length) {
    return new UnframedBytes(
        length,
        (from, count) ->
            new DefaultFileRegion(file, position + from, count) {
              @Override
              protected void deallocate() {}
            });
  }

  int length() {
    return length;
  }

  Object part(int from, int count) {
    return parts.of(from, count);
  }
}
