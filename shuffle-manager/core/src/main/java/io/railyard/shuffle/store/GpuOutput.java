package io.railyard.shuffle.store;

import io.railyard.shuffle.protocol.GpuBlocks;
import io.railyard.shuffle.protocol.GpuBuffer;
import io.railyard.transport.memory.GpuArena;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * A map output that is a job's own GPU buffers, unencoded, for readers that want them on a GPU.
 * When any other reader first asks for it, the engine encodes it as an ordinary output.
 * Thread-safe.
 */
public final class GpuOutput implements AutoCloseable {
  /** Commits an ordinary output with the same buffers. */
  public interface Encoder {
    void commit(GpuOutput output) throws IOException;
  }

  private final GpuArena gpu;
  private final Encoder encoder;
  private final NavigableMap<Integer, List<GpuBuffer>> byPartition = new TreeMap<>();
  private boolean encoded;
  private boolean closed;

  public GpuOutput(GpuArena gpu, Encoder encoder) {
    this.gpu = gpu;
    this.encoder = encoder;
  }

  /** Copies a buffer in, or returns false if the store has no room for it. */
  public synchronized boolean tryAdd(int partition, Slice source) throws IOException {
    long length = GpuBlocks.padded(source.length());
    try (Slice room = length <= gpu.maxAllocation() ? gpu.tryAllocate((int) length) : null) {
      if (room != null) {
        room.gather(List.of(source));
        byPartition
            .computeIfAbsent(partition, unused -> new ArrayList<>())
            .add(new GpuBuffer(partition, room.share(), (int) source.length()));
      }
      return room != null;
    }
  }

  /**
   * Returns the buffers by partition, then in the order added. They are valid until this output is
   * closed.
   */
  public synchronized List<GpuBuffer> buffers() {
    return byPartition.values().stream().flatMap(List::stream).toList();
  }

  /** Returns one partition's buffers, which the caller closes, or none if this output is closed. */
  synchronized List<GpuBuffer> hold(int partition) {
    return byPartition.getOrDefault(partition, List.of()).stream()
        .map(buffer -> new GpuBuffer(partition, buffer.memory().share(), buffer.length()))
        .toList();
  }

  synchronized void encodeOnce() throws IOException {
    if (!encoded && !closed) {
      encoder.commit(this);
      encoded = true;
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    buffers().forEach(buffer -> buffer.memory().close());
    byPartition.clear();
  }
}
