package io.railyard.testing;

import java.time.Duration;
import java.util.function.DoubleSupplier;

/** Computes when bytes arrive over one direction of a {@link Proxy}'s link, in nanoTime. */
final class Shaper {
  /** Keeps the link busy while the proxy waits for a core. Further bytes wait at the sender. */
  private static final long QUEUE_NANOS = Duration.ofMillis(4).toNanos();

  private static final int MIN_TURN = 8 << 10;

  private final long delay;
  private final DoubleSupplier rate;
  private long freeAt = System.nanoTime();

  Shaper(Duration delay, DoubleSupplier bytesPerSecond) {
    this.delay = delay.toNanos();
    this.rate = bytesPerSecond;
  }

  /** The most bytes that one connection sends before the others may: a millisecond's worth. */
  int turn() {
    return (int) Math.max(MIN_TURN, rate.getAsDouble() / 1000);
  }

  /** Zero or less if the link takes bytes now. */
  long nanosUntilRoom(long now) {
    return Double.isFinite(rate.getAsDouble()) ? freeAt - QUEUE_NANOS - now : 0;
  }

  /** Returns when the last of these bytes arrives. */
  long send(int bytes, long now) {
    freeAt = Math.max(freeAt, now) + (long) (bytes * 1e9 / rate.getAsDouble());
    return freeAt + delay;
  }
}
