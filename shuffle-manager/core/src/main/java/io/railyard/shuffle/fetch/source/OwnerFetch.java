package io.railyard.shuffle.fetch.source;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.OwnerStatus;
import io.railyard.shuffle.fetch.failover.RetryState;

/** One reader's fetch of one owner's blocks, which passes from source to source. */
public record OwnerFetch(BlockCursor cursor, RetryState retries, OwnerStatus status) {
  public OwnerBlocks owner() {
    return cursor.owner();
  }
}
