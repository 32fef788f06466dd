package io.railyard.transport.lane;

import io.railyard.transport.memory.Atomic;
import java.util.concurrent.CompletableFuture;

/** Atomic operations on the words of one region, all by one mechanism. */
public interface AtomicWords {
  /**
   * Completes with the word's previous value. {@code width} is 4 or 8, and divides {@code offset}.
   */
  CompletableFuture<Long> apply(long offset, int width, Atomic operation);
}
