package io.railyard.shuffle.fetch;

import io.railyard.shuffle.protocol.Pieces;
import java.time.Duration;

/** Measures the path from one owner, to tell how many bytes must be on it. Thread-safe. */
final class BandwidthEstimator {
  /** How much of the best rate is still believed after each slower sample. */
  private static final double MEMORY = 0.95;

  /** Bytes can be read only when their whole credit has come, which should not take longer. */
  private static final Duration CREDIT_TIME = Duration.ofMillis(30);

  /** Networks that limit each connection do so above this, in bytes a nanosecond. */
  private static final double FAST = 0.2;

  private long quickest = Long.MAX_VALUE;
  private double bytesPerNano;
  private double recentBytes;
  private double recentNanos;
  private volatile long window;
  private volatile boolean fast;
  private volatile long credit = Long.MAX_VALUE;

  /** A credit took that long, and that many bytes came from the owner meanwhile. */
  synchronized void sample(long nanos, long bytes) {
    quickest = Math.min(quickest, Math.max(1, nanos));
    bytesPerNano = Math.max(bytesPerNano * MEMORY, bytes / (double) Math.max(1, nanos));
    // Twice, or a window that limits the rate would never grow.
    window = (long) (2 * bytesPerNano * quickest);
    recentBytes += (bytes - recentBytes) / 4;
    recentNanos += (Math.max(1, nanos) - recentNanos) / 4;
    long timely = (long) (recentBytes / recentNanos * Math.max(CREDIT_TIME.toNanos(), quickest));
    credit = Math.max(Pieces.PIECE, 2 * Long.highestOneBit(timely));
    fast = recentBytes / recentNanos >= FAST;
  }

  /** On a link that is not, several connections for one stream would only compete. */
  boolean isFast() {
    return fast;
  }

  /** The largest credit that suits the rate. */
  long credit() {
    return credit;
  }

  /** 0 before the first sample. */
  long window() {
    return window;
  }
}
