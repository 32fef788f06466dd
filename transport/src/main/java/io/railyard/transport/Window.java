package io.railyard.transport;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.Internal;
import io.railyard.transport.lane.AtomicWords;
import io.railyard.transport.lane.CpuAtomics;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.wire.Frame;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Named memory that the scope's peers may write, and change atomically, through a {@link
 * RemoteWindow}. No other memory of a scope is ever writable. Thread-safe.
 */
public final class Window implements AutoCloseable {
  /**
   * Who performs the atomics on a window's words. Processors and RDMA devices are not atomic with
   * respect to each other, so all peers must use the same mechanism. Where a peer cannot reach that
   * mechanism itself, the owner uses it on the peer's behalf.
   */
  public enum Atomics {
    /** Processors. Peers on {@code shm} need no help from the owner. */
    PROCESSOR,
    /**
     * One RDMA device, if the host has one with atomics, and otherwise the owner's processor. Peers
     * on {@code verbs} need no help for 64-bit add and compare-swap.
     */
    DEVICE
  }

  private final Slice memory;
  private final Frame.Word generation;
  private final @Nullable AtomicWords device;
  private final Runnable whenClosed;
  private boolean closed;

  @Internal
  public Window(
      Slice memory, Frame.Word generation, @Nullable AtomicWords device, Runnable whenClosed) {
    this.memory = memory;
    this.generation = generation;
    this.device = device;
    this.whenClosed = whenClosed;
  }

  /** Completes with the 64-bit word's previous value. */
  public CompletableFuture<Long> atomicLong(long offset, Atomic operation) {
    return apply(share(), offset, Long.BYTES, operation);
  }

  /** Completes with the 32-bit word's previous value. */
  public CompletableFuture<Integer> atomicInt(long offset, Atomic operation) {
    return apply(share(), offset, Integer.BYTES, operation).thenApply(Long::intValue);
  }

  /**
   * Returns a new slice of the window's bytes. Access atomic words only through this class's
   * methods.
   */
  public Slice share() {
    Slice held = tryShare();
    if (held == null) {
      throw new IllegalStateException("the window is closed");
    }
    return held;
  }

  /**
   * Closes the window. Later operations of peers fail with {@link TransportException.Reason#VOID}.
   */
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

  /** Returns null if the window is closed. */
  @Internal
  public synchronized @Nullable Slice tryShare() {
    return closed ? null : memory.share();
  }

  /** Closes {@code held} when it is done. */
  @Internal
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

  @Internal
  public Frame.Rendezvous descriptor() {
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
