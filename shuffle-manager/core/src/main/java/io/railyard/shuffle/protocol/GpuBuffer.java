package io.railyard.shuffle.protocol;

import io.railyard.transport.memory.Slice;

/** One of a job's own GPU buffers. {@code memory} may be longer than {@code length}. */
public record GpuBuffer(int partition, Slice memory, int length) {
  /** Returns a new slice of exactly the buffer's bytes, which the caller closes. */
  public Slice share() {
    return memory.share(0, length);
  }
}
