package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.source.Delivery;
import io.railyard.transport.util.BulkInputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One reader's blocks, one after another in no fixed order. No byte that a lane or the backup
 * carried comes out before its checksum has passed, unless the engine verifies its own. The stream
 * ends only after every expected block: a failure is an exception, never an early end. Only a
 * {@link FetchException} blames an owner.
 *
 * <p>One thread reads. Another may suspend or close the stream, as a task's completion does under a
 * Python feeder thread.
 */
public final class BlockStream extends BulkInputStream {
  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  /** The ends of blocks at which the stream reports its end. */
  private enum Stops {
    NONE,
    EVERY_BLOCK,
    UNVERIFIED_BLOCKS
  }

  private final Prefetcher prefetcher;

  // The lock guards changes to these, and to the buffer's position and limit.
  private volatile @Nullable Delivery delivery;
  private volatile ByteBuffer bytes = NOTHING;

  @GuardedBy("this")
  private @Nullable Runnable whenResumed;

  private @Nullable OwnerBlocks lastOwner;
  private volatile boolean fetching;
  private Stops stops = Stops.NONE;
  private int blocksEnded;

  @GuardedBy("this")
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
    return next(Stops.EVERY_BLOCK);
  }

  /**
   * The same for a decoder that can run through many blocks. The stream then ends only after a
   * block that the engine's fetcher carried. Such a block has passed no checksum, so damage in it
   * could otherwise lead the decoder into the next block, and the wrong owner would be blamed.
   */
  public boolean nextBlocks() throws IOException {
    return next(Stops.UNVERIFIED_BLOCKS);
  }

  private boolean next(Stops from) throws IOException {
    if (stops != Stops.NONE && delivery != null) {
      while (advance()) {
        synchronized (this) {
          bytes.position(bytes.limit());
        }
      }
      blocksEnded++;
    }
    stops = Stops.NONE;
    boolean more = advance();
    stops = from;
    limitToBlock();
    return more;
  }

  /** Whether any byte is left before the stream reports its end. This may wait. */
  public boolean advance() throws IOException {
    while (!bytes.hasRemaining()) {
      Delivery current = delivery;
      if (current != null && stopsIn(current)) {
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
    Runnable resuming;
    synchronized (this) {
      hold(null);
      fetching = true;
      resuming = whenResumed;
      whenResumed = null;
    }
    try {
      if (resuming != null) {
        resuming.run();
        prefetcher.resume();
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
   * others. A suspended stream need not be closed. If it is read past that piece, it runs {@code
   * resuming} and fetches again what it had dropped.
   *
   * @return false if a thread is waiting for its bytes just now
   */
  public synchronized boolean suspend(Runnable resuming) {
    if (fetching) {
      return false;
    }
    Delivery current = delivery;
    if (current != null && !closed) {
      Delivery copy = current.copied();
      bytes = copy.bytes().limit(bytes.limit()).position(bytes.position());
      delivery = copy;
      current.release();
    }
    whenResumed = resuming;
    prefetcher.suspend();
    return true;
  }

  /** Whether the bytes being read have passed a checksum that their map task computed. */
  public boolean isCheckedEndToEnd() {
    Delivery current = delivery;
    return current != null && current.check() == Delivery.Check.END_TO_END;
  }

  /** Blames the block being read for bytes that cannot be decoded. */
  public IOException undecodable(IOException cause) {
    Delivery current = delivery;
    String why = "it cannot be decoded: " + cause;
    if (current == null) {
      OwnerBlocks owner = requireNonNull(lastOwner, "nothing has been read");
      return new FetchException(owner, owner.size() - 1, why, cause);
    }
    int block =
        current.firstBlock()
            + (int)
                Arrays.stream(current.blockEnds()).filter(end -> end < bytes.position()).count();
    return current.check() == Delivery.Check.NONE
        ? FetchException.corrupt(current.owner(), block, why, cause)
        : new FetchException(current.owner(), block, why, cause);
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
      if (delivery != null) {
        delivery.release();
      }
    }
  }

  private boolean stopsIn(Delivery current) {
    return blocksEnded < current.blockEnds().length
        && (stops == Stops.EVERY_BLOCK
            || (stops == Stops.UNVERIFIED_BLOCKS && current.check() == Delivery.Check.NONE));
  }

  private void limitToBlock() {
    Delivery current = delivery;
    if (current != null && stopsIn(current)) {
      limit(current.blockEnds()[blocksEnded]);
    }
  }

  private synchronized void limit(int end) {
    bytes.limit(end);
  }

  private synchronized void hold(@Nullable Delivery next) throws IOException {
    if (delivery != null) {
      delivery.release();
    }
    if (closed && next != null) {
      next.release();
    }
    checkOpen();
    delivery = next;
    lastOwner = next == null ? lastOwner : next.owner();
    bytes = next == null ? NOTHING : next.bytes();
    blocksEnded = 0;
  }

  @GuardedBy("this")
  private void checkOpen() throws IOException {
    if (closed) {
      throw new InterruptedIOException("the stream of blocks is closed");
    }
  }
}
