package io.railyard.shuffle.fetch.source;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * One place that one reader can get blocks from: their owners, the backup, or the engine's own
 * fetcher. A source fetches in the background, and never chooses another source. When it cannot go
 * on with an owner's blocks it hands them back, and the {@link FailoverPolicy} decides.
 *
 * <p>The reader's thread calls every method, and any thread may call {@link #suspend}.
 */
public interface BlockSource {
  /** What a source tells its reader, on any thread. Neither method may call the source. */
  interface Listener {
    /** {@link #poll} may have a result now. */
    void onReady();

    /** A bug or an {@link Error} on a background thread, which must end the read. */
    void onError(Throwable error);
  }

  /** What {@link #poll} returns. */
  sealed interface Result permits Delivery, GaveUp {}

  /** The source has let go of these blocks. Their cursor is at the first byte not delivered. */
  record GaveUp(OwnerFetch fetch, Throwable cause) implements Result {}

  /**
   * Starts on these blocks, from their cursor's offset. If that is inside a block, the reader is
   * waiting for the rest of that block, so it comes before all else.
   */
  void fetch(OwnerFetch fetch);

  /**
   * The next result, or null if there is none yet. Once a delivery ends inside a block, the next
   * result is about the same block. The caller releases each delivery before it polls again.
   */
  @Nullable Result poll() throws IOException;

  /** Whether everything that it was given has been delivered or handed back. */
  boolean isEmpty();

  /** Begins to send requests. A new source sends none before this call. */
  void resume();

  /** Gives back the memory of what has not been delivered, and sends no more requests. */
  void suspend();

  /** The reader has nothing to read, and is about to wait for this source. */
  default void onReaderIdle() {}
}
