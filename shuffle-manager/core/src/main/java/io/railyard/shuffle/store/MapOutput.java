package io.railyard.shuffle.store;

import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** One committed map output. Thread-safe. */
public sealed interface MapOutput permits FileOutput, ExternalOutput, MemoryOutput {
  /** Finds the output that a request names. */
  interface Source {
    MapOutput get(int shuffleId, long mapId) throws IOException;
  }

  /** A table that covers at least partitions {@code start} to {@code end}, exclusive. */
  BlockTable table(int start, int end) throws IOException;

  /** Returns a range of the output's bytes. The caller closes the slices. */
  List<Slice> slices(long position, int length) throws IOException;

  /** Fills what remains of {@code target}. */
  default void copyTo(long position, ByteBuffer target) throws IOException {
    List<Slice> slices = slices(position, target.remaining());
    try {
      for (Slice slice : slices) {
        slice.copyTo(0, target.slice(target.position(), (int) slice.length()));
        target.position(target.position() + (int) slice.length());
      }
    } finally {
      slices.forEach(Slice::close);
    }
  }

  /** Releases memory, descriptors and registrations. The engine deletes its own files. */
  void remove();

  static List<Slice> range(Slice file, Object name, long position, int length) throws IOException {
    if (position > file.length() - length) {
      throw new IOException(
          "%s is truncated: it has %d bytes, and the block ends at %d"
              .formatted(name, file.length(), position + length));
    }
    return List.of(file.share(position, length));
  }

  static void checkRange(int end, int partitions) throws IOException {
    if (end > partitions) {
      throw new IOException("it has " + partitions + " partitions, not " + end);
    }
  }

  static IOException removed() {
    return new IOException("its shuffle was removed");
  }
}
