package io.railyard.shuffle.fetch.source;

import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.shuffle.protocol.Pieces;
import io.railyard.transport.memory.Arena;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.param.Settings;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Divides the receiving budget among a process's open readers. Thread-safe. */
public final class ReceiveBudget {
  private final Arena arena;
  private final AtomicInteger readers = new AtomicInteger();
  private volatile int chunk;
  private volatile long prefetch;

  public ReceiveBudget(Arena arena) {
    this.arena = arena;
  }

  public void tune(Settings settings) {
    chunk = (int) Math.min(settings.get(ShuffleParameters.CHUNK), arena.maxAllocation() / 2);
    prefetch = settings.get(ShuffleParameters.PREFETCH);
  }

  public void join() {
    readers.incrementAndGet();
  }

  public void leave() {
    readers.decrementAndGet();
  }

  /** How many bytes one reader may hold, counting those requested and those not yet read. */
  public long share() {
    return Math.min(prefetch, memory());
  }

  /**
   * The largest credit. It is a quarter of a reader's memory, so that the reader can have several
   * in flight, but at least one piece and at most {@code chunk}.
   */
  public int credit() {
    return (int) Math.min(chunk, Math.max(Pieces.PIECE, Long.highestOneBit(memory() / 4)));
  }

  /**
   * An eighth of the budget is left for the blocks that readers are in the middle of, and for local
   * ones.
   */
  private long memory() {
    return arena.capacity(Budget.RECEIVING) / 8 * 7 / Math.max(1, readers.get());
  }

  public @Nullable Slice tryAllocate(int length) {
    return arena.tryAllocate(Budget.RECEIVING, length);
  }
}
