package io.railyard.transport.util;

import java.util.concurrent.atomic.AtomicInteger;

/** Counts the holders of a resource, starting at one, and frees it when the last lets go. */
public final class RefCount {
  private final AtomicInteger holders = new AtomicInteger(1);
  private final Runnable free;

  public RefCount(Runnable free) {
    this.free = free;
  }

  /** Adds a holder, unless the resource is already freed. */
  public boolean tryRetain() {
    return holders.getAndUpdate(count -> count == 0 ? 0 : count + 1) != 0;
  }

  public void retain() {
    if (!tryRetain()) {
      throw new IllegalStateException("used after its release");
    }
  }

  public void release() {
    if (holders.decrementAndGet() == 0) {
      free.run();
    }
  }
}
