package io.railyard.transport.lane;

import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One connection of a link. Thread-safe, and no method blocks. A future ends, either way, only when
 * nothing will write to its targets any more, and by the deadline unless a local disk hangs.
 */
public interface Rail {
  /** A name for statistics, from a small set: a device or a connection number. */
  String name();

  /** This rail's share of a striped read, relative to the others of its link. */
  default double bandwidth() {
    return 1;
  }

  /** Performs the copies, which are in the order of the lease and inside their regions. */
  CompletableFuture<?> read(long lease, List<Copy> copies, Deadline deadline);

  /** Reads a word of the peer's, after every read that has already ended. One-sided links only. */
  CompletableFuture<Long> readWord(RemoteRegion region, long offset, Deadline deadline);
}
