package io.railyard.transport.memory;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One scope's registered memory: slabs that are shared segments, registered once. Thread-safe. */
public final class Arena {
  private final MemoryCap cap;
  private final Registrar scope;

  /** Internal. */
  public Arena(MemoryCap cap, Registrar scope) {
    this.cap = cap;
    this.scope = scope;
    cap.all().forEach(pool -> pool.open(scope));
  }

  /** The largest single allocation, a power of two of at least 512 KiB. */
  public int maxAllocation() {
    return cap.slabSize();
  }

  /** The size of a budget, which all scopes of the worker share. */
  public long capacity(Budget budget) {
    return cap.pool(budget).capacity();
  }

  /** Returns null if the budget has no room now. The bytes are not zeroed. */
  public @Nullable Slice tryAllocate(Budget budget, int length) {
    return cap.pool(budget).tryAllocate(scope, length);
  }

  /** Waits its turn for room. Cancel the future, or time it out, to give up. */
  public CompletableFuture<Slice> allocate(Budget budget, int length) {
    return cap.pool(budget).allocate(scope, length);
  }

  /**
   * Internal. Memory for bytes on their way to the heap. It is one slab of the receiving share that
   * is only ever held for a read, so waiting for it never waits on a consumer.
   */
  public CompletableFuture<Slice> allocateTransit(int length) {
    return cap.transit().allocate(scope, length);
  }

  /** Internal. Zeroed memory with a key of its own, paid for from the store budget. */
  public Slice allocateApart(int length, Region.Access access) throws IOException {
    return cap.pool(Budget.STORE).allocateApart(scope, length, access);
  }

  /** Internal. Slices that are still held stay valid. */
  public void close() {
    cap.all().forEach(pool -> pool.close(scope));
  }
}
