package io.railyard.shuffle;

import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.util.List;

/** One committed map output. Thread-safe. */
sealed interface MapOutput permits FileOutput, MemoryOutput {
  /** A table that covers at least partitions {@code start} to {@code end}, exclusive. */
  BlockTable table(int start, int end) throws IOException;

  /** Holds a range of the output's bytes. The caller closes the slices. */
  List<Slice> slices(long position, int length) throws IOException;

  /** Lets go of memory, descriptors and registrations. The engine deletes its own files. */
  void remove();

  static void checkRange(int end, int partitions) throws IOException {
    if (end > partitions) {
      throw new IOException("it has " + partitions + " partitions, not " + end);
    }
  }

  static IOException removed() {
    return new IOException("its shuffle was removed");
  }
}
