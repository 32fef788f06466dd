package io.railyard.shuffle.fetch.failover;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import java.util.List;

/**
 * What the engine knows about one owner. Every call is on the reader's thread, and may ask the
 * driver unless it says otherwise.
 */
public interface OwnerStatus {
  /** For an engine that does not track owners. */
  OwnerStatus UNKNOWN = new OwnerStatus() {};

  /** Whether the engine has already learnt that the owner is gone for good. It must not wait. */
  default boolean hasLeft() {
    return false;
  }

  /** Whether the engine confirms that the owner is running. */
  default boolean isAlive() {
    return false;
  }

  /** False if the owner is lost, and the engine's own fetcher could only fail too. */
  default boolean engineCanServe() {
    return true;
  }

  /**
   * Finds where the remaining blocks are now.
   *
   * @return empty if none has migrated; otherwise all of them by owner, the next block first
   */
  default List<OwnerBlocks> relocate() {
    return List.of();
  }
}
