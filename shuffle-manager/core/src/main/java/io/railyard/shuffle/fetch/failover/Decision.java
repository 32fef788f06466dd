package io.railyard.shuffle.fetch.failover;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What to do with the remaining blocks of one owner. */
public sealed interface Decision {
  /** The kinds of source, in the usual order of preference. */
  enum Source {
    LANE,
    BACKUP,
    ENGINE
  }

  /** {@code cause} is why no earlier source has the blocks, or null if nothing has gone wrong. */
  record Use(Source source, @Nullable IOException cause) implements Decision {}

  /** Some of the blocks have migrated. The list has all of the remaining ones, by owner. */
  record Relocate(List<OwnerBlocks> owners) implements Decision {}

  /** The owner is gone and no source is left, so the engine should compute the blocks again. */
  record FailFetch(String reason, IOException cause) implements Decision {}

  /**
   * The read ends with this error. It fails only the task, unless it is a {@link FetchException},
   * which names a block that the owner has lost or damaged.
   */
  record Throw(Throwable error) implements Decision {}
}
