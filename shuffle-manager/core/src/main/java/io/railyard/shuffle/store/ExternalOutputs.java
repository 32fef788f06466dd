package io.railyard.shuffle.store;

import io.railyard.transport.memory.Slice;
import java.io.IOException;

/**
 * One shuffle's map outputs, which other processes wrote and only the engine can find and open.
 * They are served one partition at a time. Their blocks must have checksums of their own, because
 * they are given none: that would mean reading bytes that the kernel could send unread.
 * Thread-safe.
 */
public interface ExternalOutputs {
  /** Where a block lies in its map's output. */
  record Extent(long offset, long length) {}

  Extent block(long mapId, int partition) throws IOException;

  /** A hold on the output's whole file, for the caller to close. */
  Slice open(long mapId) throws IOException;
}
