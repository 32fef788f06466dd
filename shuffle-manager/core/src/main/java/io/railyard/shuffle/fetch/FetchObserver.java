package io.railyard.shuffle.fetch;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.Decision;
import io.railyard.shuffle.fetch.failover.OwnerStatus;
import io.railyard.shuffle.fetch.source.EngineFetcher;
import io.railyard.transport.TransportException;
import java.io.IOException;

/**
 * The engine's side of one reader's fetch: what it is told, and what it is asked. Every call is on
 * the reader's thread.
 */
public interface FetchObserver {
  /** These bytes are about to be read, and that many blocks end within them. */
  void delivered(OwnerBlocks owner, String lane, int bytes, int blocks);

  default void waited(long nanos) {}

  /** A peer took that long from a request to its last byte. */
  default void answered(OwnerBlocks owner, long nanos) {}

  /** The owner's remaining blocks will come from the backup or the engine's fetcher. */
  default void failedOver(OwnerBlocks owner, Decision.Source source, IOException cause) {}

  /** An owner's GPU buffers cannot be read, and will be fetched as ordinary blocks. */
  default void leftGpu(OwnerBlocks owner, TransportException cause) {}

  /** Called several times a second during a wait. Throw to end the wait. */
  default void checkCancelled() {}

  /** What the engine knows about the owner of the blocks from the cursor on. */
  default OwnerStatus statusOf(BlockCursor cursor) {
    return OwnerStatus.UNKNOWN;
  }

  /** Only an engine whose {@link FailoverOptions} say that it has a fetcher is asked for it. */
  default EngineFetcher engineFetcher() {
    throw new UnsupportedOperationException("this engine has no fetcher of its own");
  }
}
