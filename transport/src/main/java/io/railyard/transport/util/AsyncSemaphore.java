package io.railyard.transport.util;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A first-come semaphore that queues actions instead of blocking threads. Thread-safe. */
public final class AsyncSemaphore {
  private final Queue<Runnable> waiting = new ArrayDeque<>();
  private int free;
  private boolean draining;

  public AsyncSemaphore(int count) {
    free = count;
  }

  /**
   * Runs the action, now or on a releasing thread. The action must lead to one {@link #release}.
   */
  public void acquire(Runnable action) {
    synchronized (this) {
      waiting.add(action);
    }
    drain();
  }

  /** Starts the work when it gets a permit, and releases the permit when the work ends. */
  public <T> CompletableFuture<T> withPermit(Supplier<CompletableFuture<T>> work) {
    CompletableFuture<Boolean> granted = new CompletableFuture<>();
    CompletableFuture<T> result = granted.thenCompose(now -> work.get());
    Futures.always(result, this::release);
    acquire(() -> granted.complete(true));
    return result;
  }

  public void release() {
    synchronized (this) {
      free++;
    }
    drain();
  }

  public synchronized int waiting() {
    return waiting.size();
  }

  // One thread drains at a time, so an action that releases at once does not recurse.
  private void drain() {
    for (Runnable action = next(false); action != null; action = next(true)) {
      try {
        action.run();
      } catch (RuntimeException | Error e) {
        synchronized (this) {
          draining = false;
        }
        throw e;
      }
    }
  }

  private synchronized @Nullable Runnable next(boolean drainer) {
    if (draining && !drainer) {
      return null;
    }
    draining = free > 0 && !waiting.isEmpty();
    if (!draining) {
      return null;
    }
    free--;
    return waiting.remove();
  }
}
