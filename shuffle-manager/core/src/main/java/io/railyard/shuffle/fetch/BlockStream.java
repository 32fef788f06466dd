package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.transport.util.BulkInputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One reader's blocks, one after another in no fixed order. No byte comes out before its checksum
 * has passed, unless its block is foreign, and the stream ends only after every expected block: a
 * failure is an exception, never an early end. Only a {@link FetchException} blames an owner.
 *
 * <p>One thread reads. Another may rest it, or close it, as a task's completion does under a Python
 * feeder thread.
 */
public final class BlockStream extends BulkInputStream {
  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  private final Prefetcher prefetcher;

  // The lock guards changes to these, and to the buffer's position and limit.
  private volatile @Nullable Delivery chunk;
  private volatile ByteBuffer bytes = NOTHING;
  private @Nullable Runnable whenWoken;
  private @Nullable OwnerBlocks lastOwner;
  private volatile boolean fetching;
  private boolean byBlock;
  private int blocksEnded;
  private boolean closed;

  BlockStream(Prefetcher prefetcher) {
    this.prefetcher = prefetcher;
  }

  /**
   * Skips to the next block, and from then on ends the stream at the end of each block. Without
   * this call the stream runs through all of them.
   *
   * @return false if no block is left
   */
  public boolean nextBlock() throws IOException {
    if (byBlock && chunk != null) {
      while (advance()) {
        synchronized (this) {
          bytes.position(bytes.limit());
        }
      }
      blocksEnded++;
    }
    byBlock = false;
    boolean more = advance();
    byBlock = true;
    limitToBlock();
    return more;
  }

  /** Whether any byte is left, in this block if the stream goes by blocks. May wait. */
  public boolean advance() throws IOException {
    while (!bytes.hasRemaining()) {
      Delivery current = chunk;
      if (current != null && byBlock && blocksEnded < current.part().blockEnds().length) {
        return false;
      }
      if (current != null && bytes.limit() < bytes.capacity()) {
        limit(bytes.capacity());
      } else if (!fetch()) {
        return false;
      }
    }
    return true;
  }

  private boolean fetch() throws IOException {
    Runnable waking;
    synchronized (this) {
      hold(null);
      fetching = true;
      waking = whenWoken;
      whenWoken = null;
    }
    try {
      if (waking != null) {
        waking.run();
        prefetcher.wake();
      }
      Delivery next = prefetcher.next();
      hold(next);
      limitToBlock();
      return next != null;
    } finally {
      fetching = false;
    }
  }

  /**
   * Gives back all memory but a heap copy of one piece, and leaves the readers' share to the
   * others. A resting stream need not be closed. If it is read past that piece, it runs {@code
   * waking} and fetches again what it had dropped.
   *
   * @return false if a thread is waiting for its bytes just now
   */
  public synchronized boolean rest(Runnable waking) {
    if (fetching) {
      return false;
    }
    Delivery current = chunk;
    if (current != null && !closed) {
      Delivery copy = current.copied();
      bytes = copy.part().bytes().limit(bytes.limit()).position(bytes.position());
      chunk = copy;
      current.release();
    }
    whenWoken = waking;
    prefetcher.rest();
    return true;
  }

  /** Whether the bytes being read were checked against a checksum as old as they are. */
  public boolean isCheckedEndToEnd() {
    Delivery current = chunk;
    return current != null && current.part().written();
  }

  /** Blames the block being read for bytes that passed their checksum and cannot be decoded. */
  public IOException undecodable(IOException cause) {
    Delivery current = chunk;
    String why = "it cannot be decoded: " + cause;
    if (current == null) {
      OwnerBlocks owner = requireNonNull(lastOwner, "nothing has been read");
      return new FetchException(owner, owner.size() - 1, why, cause);
    }
    PieceGroup part = current.part();
    int read = (int) Arrays.stream(part.blockEnds()).filter(end -> end < bytes.position()).count();
    return new FetchException(current.owner(), part.from().block() + read, why, cause);
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    if (length == 0) {
      return 0;
    }
    if (!advance()) {
      return -1;
    }
    int count = Math.min(length, bytes.remaining());
    synchronized (this) {
      checkOpen();
      bytes.get(target, offset, count);
    }
    return count;
  }

  @Override
  public int available() {
    return bytes.remaining();
  }

  @Override
  public void close() {
    prefetcher.close();
    synchronized (this) {
      closed = true;
      if (chunk != null) {
        chunk.release();
      }
    }
  }

  private void limitToBlock() {
    Delivery current = chunk;
    if (byBlock && current != null && blocksEnded < current.part().blockEnds().length) {
      limit(current.part().blockEnds()[blocksEnded]);
    }
  }

  private synchronized void limit(int end) {
    bytes.limit(end);
  }

  private synchronized void hold(@Nullable Delivery next) throws IOException {
    if (chunk != null) {
      chunk.release();
    }
    if (closed && next != null) {
      next.release();
    }
    checkOpen();
    chunk = next;
    lastOwner = next == null ? lastOwner : next.owner();
    bytes = next == null ? NOTHING : next.part().bytes();
    blocksEnded = 0;
  }

  private void checkOpen() throws IOException {
    if (closed) {
      throw new InterruptedIOException("the stream of blocks is closed");
    }
  }
}
