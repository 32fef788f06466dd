package io.railyard.shuffle.fetch.blocks;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A block cannot be had from any source, so the engine should compute it again. */
public final class FetchException extends IOException {
  private static final long serialVersionUID = 1;

  private final transient OwnerBlocks owner;
  private final int block;
  private final boolean corrupt;

  public FetchException(OwnerBlocks owner, int block, String reason, @Nullable Throwable cause) {
    this(owner, block, reason, cause, /* corrupt= */ false);
  }

  /** For a block that arrived, with bytes that differ from those that were written. */
  public static FetchException corrupt(
      OwnerBlocks owner, int block, String reason, @Nullable Throwable cause) {
    return new FetchException(owner, block, reason, cause, /* corrupt= */ true);
  }

  private FetchException(
      OwnerBlocks owner, int block, String reason, @Nullable Throwable cause, boolean corrupt) {
    super(
        "cannot fetch partition %d of map %d from %s: %s"
            .formatted(owner.partition(block), owner.mapId(block), owner.name(), reason),
        cause);
    this.owner = owner;
    this.block = block;
    this.corrupt = corrupt;
  }

  public OwnerBlocks owner() {
    return owner;
  }

  /** The block's position in its owner's list. */
  public int block() {
    return block;
  }

  public boolean isCorrupt() {
    return corrupt;
  }
}
