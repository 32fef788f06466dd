package io.railyard.transport.lane;

import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.wire.Frame;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One connection of a link. Thread-safe, and no method blocks. A future succeeds or fails only when
 * nothing will write to its targets any more. It completes by the deadline unless a local disk
 * hangs.
 */
public interface Rail {
  /** A name for statistics, from a small set: a device or a connection number. */
  String name();

  default boolean isOpen() {
    return true;
  }

  /** This rail's share of a striped read, relative to the others of its link. */
  default double bandwidth() {
    return 1;
  }

  /** Performs the copies, which are in the order of the lease and inside their regions. */
  CompletableFuture<?> read(long lease, List<Copy> copies, Deadline deadline);

  /**
   * Performs the copies and then reads the generation word, as one request. Completes with that
   * word.
   *
   * @return null unless this rail can guarantee that order by itself
   */
  default @Nullable CompletableFuture<Long> readAndCheck(
      List<Copy> copies, Frame.Word generation, Deadline deadline) {
    return null;
  }

  /** Reads a word of the peer's memory, ordered after all completed reads. One-sided links only. */
  CompletableFuture<Long> readWord(RemoteRegion region, long offset, Deadline deadline);

  /** Copies local bytes into a window of the peer's. One-sided links only. */
  CompletableFuture<?> write(Copy copy, Deadline deadline);

  /**
   * Changes a word of a peer's window, and completes with its previous value.
   *
   * @return null unless this rail can use the mechanism that performs the window's atomics
   */
  default @Nullable CompletableFuture<Long> atomic(
      RemoteRegion region, long offset, int width, Atomic operation, Deadline deadline) {
    return null;
  }
}
