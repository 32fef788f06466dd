package io.railyard.spark.runtime;

import io.railyard.shuffle.store.StoredBlock;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.util.AbstractFileRegion;

/**
 * A block of the memory or GPU store, for Spark's own fetcher and server. Spark acquires many
 * blocks long before it reads them, so a block is copied only when it is read.
 */
final class StoredBuffer extends ManagedBuffer {
  private static final int STEP = 64 << 10;

  /** Makes a copy of the whole block. */
  interface Whole {
    ManagedBuffer copy() throws IOException;
  }

  private final StoredBlock block;
  private final Whole whole;

  StoredBuffer(StoredBlock block, Whole whole) {
    this.block = block;
    this.whole = whole;
  }

  @Override
  public long size() {
    return block.length();
  }

  @Override
  public ByteBuffer nioByteBuffer() throws IOException {
    return whole.copy().nioByteBuffer();
  }

  @Override
  public InputStream createInputStream() {
    return new BufferedInputStream(block.open(), (int) Math.max(1, Math.min(STEP, size())));
  }

  @Override
  public Object convertToNetty() {
    return new Region(block);
  }

  /**
   * Copies the block, because TLS accepts only Netty's own types and Railyard's Netty is a separate
   * copy from Spark's.
   */
  @Override
  public Object convertToNettyForSsl() throws IOException {
    return whole.copy().convertToNettyForSsl();
  }

  @Override
  public ManagedBuffer retain() {
    return this;
  }

  @Override
  public ManagedBuffer release() {
    return this;
  }

  private static final class Region extends AbstractFileRegion {
    private final StoredBlock block;
    private long sent;

    Region(StoredBlock block) {
      this.block = block;
    }

    @Override
    public long position() {
      return 0;
    }

    @Override
    public long count() {
      return block.length();
    }

    @Override
    public long transferred() {
      return sent;
    }

    @Override
    public long transferTo(WritableByteChannel target, long from) throws IOException {
      ByteBuffer bytes = ByteBuffer.allocate((int) Math.min(STEP, count() - from));
      block.copyTo(from, bytes);
      int written = target.write(bytes.flip());
      sent += written;
      return written;
    }

    @Override
    protected void deallocate() {}
  }
}
