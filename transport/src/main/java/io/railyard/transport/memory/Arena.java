package io.railyard.transport.memory;

import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.Internal;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One scope's registered memory. Each slab is a shared segment that is registered once.
 * Thread-safe.
 */
public final class Arena {
  /**
   * The largest encrypted payload. Its authentication tags must fit in one control frame, and at
   * this size they do with room to spare.
   */
  private static final long MAX_SEALED = 1L << 30;

  private final MemoryCap cap;
  private final Registrar scope;

  @Internal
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
    return cap.capacity(budget);
  }

  /** Returns null if the budget has no room now. The bytes are not zeroed. */
  public @Nullable Slice tryAllocate(Budget budget, int length) {
    return cap.pool(budget).tryAllocate(scope, length);
  }

  /**
   * Allocates once the budget has room, in the order of the calls. Cancel the future, or time it
   * out, to give up.
   */
  public CompletableFuture<Slice> allocate(Budget budget, int length) {
    return cap.pool(budget).allocate(scope, length);
  }

  /**
   * Allocates staging memory for bytes on their way to the heap or a GPU. It comes from a part of
   * the receiving share that is held only during a read, so the wait never depends on a consumer.
   */
  @Internal
  public CompletableFuture<Slice> allocateTransit(int length) {
    return cap.transit().allocate(scope, length);
  }

  /**
   * Allocates memory for an encrypted or staged copy, as whole slabs followed by one slice for the
   * remainder.
   */
  @Internal
  public CompletableFuture<List<Slice>> allocateCopy(long length) {
    long limit = Math.min(MAX_SEALED, cap.copies().capacity());
    return length <= limit
        ? cap.copies().allocateAll(scope, length)
        : failedFuture(
            new IOException(
                "an encrypted payload holds at most %d bytes under this memory cap, not %d"
                    .formatted(limit, length)));
  }

  /**
   * Allocates a dedicated, zeroed region with its own remote key. It counts against the store
   * budget.
   */
  @Internal
  public Slice allocateDedicated(int length, Region.Access access) throws IOException {
    return cap.pool(Budget.STORE).allocateDedicated(scope, length, access);
  }

  /** Slices that are still held stay valid. */
  @Internal
  public void close() {
    cap.all().forEach(pool -> pool.close(scope));
  }
}
