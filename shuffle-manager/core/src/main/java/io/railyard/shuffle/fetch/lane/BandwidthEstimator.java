package io.railyard.shuffle.fetch.lane;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.protocol.Pieces;
import java.time.Duration;

/**
 * Measures the rate and the round trip from one owner, and sizes credits and the window from them.
 * All readers of a process share it. Thread-safe.
 */
final class BandwidthEstimator {
  /** The peak rate is multiplied by this at each sample, so that old peaks fade. */
  private static final double PEAK_DECAY = 0.95;

  /** Bytes can be read only when their whole credit has arrived, which should not take longer. */
  private static final Duration CREDIT_TIME = Duration.ofMillis(30);

  /** In bytes a nanosecond. Networks that limit each connection do so only above 200 MB/s. */
  private static final double FAST = 0.2;

  @GuardedBy("this")
  private long shortestNanos = Long.MAX_VALUE;

  @GuardedBy("this")
  private double peakBytesPerNano;

  @GuardedBy("this")
  private double recentBytes;

  @GuardedBy("this")
  private double recentNanos;

  private volatile long window;
  private volatile boolean fast;
  private volatile long credit = Long.MAX_VALUE;

  /** A credit took that long, and that many bytes came from the owner meanwhile. */
  synchronized void sample(long nanos, long bytes) {
    shortestNanos = Math.min(shortestNanos, Math.max(1, nanos));
    peakBytesPerNano = Math.max(peakBytesPerNano * PEAK_DECAY, bytes / (double) Math.max(1, nanos));
    // Twice the bandwidth-delay product, or a window that limits the rate would never grow.
    window = (long) (2 * peakBytesPerNano * shortestNanos);
    recentBytes += (bytes - recentBytes) / 4;
    recentNanos += (Math.max(1, nanos) - recentNanos) / 4;
    long timely =
        (long) (recentBytes / recentNanos * Math.max(CREDIT_TIME.toNanos(), shortestNanos));
    credit = Math.max(Pieces.PIECE, 2 * Long.highestOneBit(timely));
    fast = recentBytes / recentNanos >= FAST;
  }

  /**
   * On a fast link a stream's credits take all connections in turn. On a slow link they keep to
   * one, because several would only compete.
   */
  boolean isFast() {
    return fast;
  }

  /**
   * The largest credit: about what the owner sends in 30 ms, or in a round trip if that is longer.
   */
  long credit() {
    return credit;
  }

  /** How many bytes in flight keep the path full. It is 0 before the first sample. */
  long window() {
    return window;
  }
}
