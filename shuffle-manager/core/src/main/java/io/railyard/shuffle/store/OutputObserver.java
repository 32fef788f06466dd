package io.railyard.shuffle.store;

import java.io.IOException;

/**
 * Is told what happens to a process's map outputs. Task threads and serving threads call it, so it
 * must be thread-safe and quick.
 */
public interface OutputObserver {
  OutputObserver NONE = new OutputObserver() {};

  /** A map task has committed an output to files. */
  default void onCommitted(int shuffleId, long mapId, FileOutput output, BlockTable table) {}

  /** A reader has asked for partitions {@code start} to {@code end}, exclusive. */
  default void onRequested(int shuffleId, int start, int end) {}

  default void onServedFromMergedFile(int bytes) {}

  /** A merged file could not be read, and has been deleted. */
  default void onMergedFileDamaged(IOException cause) {}

  default void onRemoved(int shuffleId) {}
}
