package io.railyard.shuffle.fetch;

import io.railyard.transport.TransportException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;

/** What a reader's engine is told. Every call is on the thread that reads the stream. */
public interface FetchObserver {
  /** The lane that bytes from the backup are counted on. */
  String BACKUP_LANE = "backup";

  /** A whole block as the engine's own fetcher has it, not decoded, and the lane to count it on. */
  record EngineBlock(InputStream bytes, String lane) {}

  /** Verified bytes are about to be read; {@code blocks} end within them. */
  void delivered(OwnerBlocks owner, String lane, int bytes, int blocks);

  default void waited(long nanos) {}

  /** A peer took that long from a request to its last byte. */
  default void answered(OwnerBlocks owner, long nanos) {}

  /** An owner's GPU buffers cannot be read, and will be fetched as ordinary blocks. */
  default void leftGpu(OwnerBlocks owner, TransportException cause) {}

  /** Called several times a second during a wait. Throw to end it. */
  default void checkCancelled() {}

  /** Whether the engine knows that a quiet owner is gone for good. It must not wait. */
  default boolean hasLeft(OwnerBlocks owner) {
    return false;
  }

  /** The rest of an owner's blocks will come from the backup. */
  default void turnedToBackup(OwnerBlocks owner, IOException cause) {}

  /**
   * Nothing reaches the owner or a backup, so its blocks from {@code firstBlock} on are left to the
   * engine. One with no fetcher of its own fails the read.
   *
   * @return other owners that have some of them now, and are to be asked instead
   */
  default List<OwnerBlocks> unreachable(OwnerBlocks owner, int firstBlock, IOException cause) {
    throw new UncheckedIOException(cause);
  }

  /** The same in the middle of a block. The engine closes the stream if the reader ends first. */
  default EngineBlock resume(OwnerBlocks owner, int block, IOException cause) throws IOException {
    throw cause;
  }
}
