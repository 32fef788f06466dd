package io.railyard.transport.window;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.lane.AtomicWords;
import io.railyard.transport.lane.CpuAtomics;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.wire.Frame;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The memory of a window that this scope has opened. Thread-safe. */
public final class OwnWindow implements AutoCloseable {
  private final Slice memory;
  private final Frame.Word generation;
  private final @Nullable AtomicWords device;
  private final Runnable whenClosed;
  private boolean closed;

  OwnWindow(
      Slice memory, Frame.Word generation, @Nullable AtomicWords device, Runnable whenClosed) {
    this.memory = memory;
    this.generation = generation;
    this.device = device;
    this.whenClosed = whenClosed;
  }

  public Slice share() {
    Slice held = tryShare();
    if (held == null) {
      throw new IllegalStateException("the window is closed");
    }
    return held;
  }

  /** Peers' later operations fail as void. */
  @Override
  public void close() {
    synchronized (this) {
      if (closed) {
        return;
      }
      closed = true;
    }
    whenClosed.run();
    memory.close();
  }

  synchronized @Nullable Slice tryShare() {
    return closed ? null : memory.share();
  }

  /** Closes {@code held} when it is done. */
  public CompletableFuture<Long> apply(Slice held, long offset, int width, Atomic operation) {
    try (held) {
      checkWord(offset, width, held.length());
      if (device == null) {
        return completedFuture(CpuAtomics.apply(held.bytes(), offset, width, operation));
      }
      Slice during = held.share();
      return device
          .apply(offset, width, operation)
          .whenComplete((old, error) -> during.close())
          .copy();
    }
  }

  Frame.Rendezvous descriptor() {
    return new Frame.Rendezvous(
        generation, List.of(new Frame.Range(memory.region().remote(), 0, (int) memory.length())));
  }

  static void checkWord(long offset, int width, long length) {
    Objects.checkFromIndexSize(offset, width, length);
    if (offset % width != 0) {
      throw new IllegalArgumentException(
          "a " + 8 * width + "-bit word cannot be at offset " + offset);
    }
  }
}
