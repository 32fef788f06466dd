package io.railyard.shuffle.fetch;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A block cannot be had. The engine should recompute it. */
public class FetchException extends IOException {
  private static final long serialVersionUID = 1;

  private final transient OwnerBlocks owner;
  private final int block;

  FetchException(OwnerBlocks owner, int block, String reason, @Nullable Throwable cause) {
    super(
        "cannot fetch partition %d of map %d from %s: %s"
            .formatted(owner.partition(block), owner.mapId(block), owner.name(), reason),
        cause);
    this.owner = owner;
    this.block = block;
  }

  public OwnerBlocks owner() {
    return owner;
  }

  /** Whether the block came, and failed its checksum every time. */
  public boolean isCorrupt() {
    return this instanceof PieceGroup.CorruptException;
  }

  /** The block's position in its owner's list. */
  public int block() {
    return block;
  }
}
