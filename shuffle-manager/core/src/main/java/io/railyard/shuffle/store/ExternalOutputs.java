package io.railyard.shuffle.store;

import io.railyard.transport.memory.Slice;
import java.io.IOException;

/**
 * One shuffle's map outputs, which other processes wrote and only the engine can find and open.
 * They are served one partition at a time. Their blocks must carry their own checksums. Railyard
 * adds none, because it would have to read bytes that the kernel can send directly. Thread-safe.
 */
public interface ExternalOutputs {
  /** Where a block lies in its map's output. */
  record Extent(long offset, long length) {}

  Extent block(long mapId, int partition) throws IOException;

  /** Returns a slice of the output's whole file, which the caller closes. */
  Slice open(long mapId) throws IOException;
}
