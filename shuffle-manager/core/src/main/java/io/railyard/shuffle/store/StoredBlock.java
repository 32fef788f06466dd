package io.railyard.shuffle.store;

import io.railyard.transport.util.BulkInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Objects;

/** Bytes of the memory or GPU store, for an engine's own server to copy. It retains no memory. */
public final class StoredBlock {
  private final MemoryOutput output;
  private final long start;
  private final long end;

  StoredBlock(MemoryOutput output, long start, long end) {
    this.output = output;
    this.start = start;
    this.end = end;
  }

  public long length() {
    return end - start;
  }

  /** Each read is a copy out of the store, so small ones are slow. */
  public InputStream open() {
    return new BulkInputStream() {
      private long position;

      @Override
      public int read(byte[] target, int offset, int wanted) throws IOException {
        int count = (int) Math.min(wanted, length() - position);
        if (count == 0) {
          return wanted == 0 ? 0 : -1;
        }
        copyTo(position, ByteBuffer.wrap(target, offset, count));
        position += count;
        return count;
      }
    };
  }

  /** Fills what remains of {@code target}; fails if the shuffle has been removed meanwhile. */
  public void copyTo(long from, ByteBuffer target) throws IOException {
    Objects.checkFromIndexSize(from, target.remaining(), length());
    output.copyTo(start + from, target);
  }
}
