package io.railyard.shuffle.store;

import io.railyard.transport.os.PageCache;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Tells whether this process is serving from the disk or from the page cache. It looks at a few of
 * the ranges that are asked for, so that cached shuffles pay almost nothing. Thread-safe.
 */
final class CacheSampler {
  private static final long SAMPLE_NANOS = Duration.ofMillis(20).toNanos();

  /** How long one evicted range speaks for the others. */
  private static final long EVICTED_NANOS = Duration.ofSeconds(2).toNanos();

  private final AtomicLong nextSample = new AtomicLong(System.nanoTime());
  private volatile long evictedUntil = System.nanoTime();

  /** Whether a range that is about to be read may well have to come from the disk. */
  boolean mayBeEvicted(Path file, long position, long length) {
    long now = System.nanoTime();
    long due = nextSample.get();
    if (now - due >= 0
        && nextSample.compareAndSet(due, now + SAMPLE_NANOS)
        && PageCache.isEvicted(file, position, length)) {
      evictedUntil = now + EVICTED_NANOS;
    }
    return evictedUntil - now > 0;
  }
}
