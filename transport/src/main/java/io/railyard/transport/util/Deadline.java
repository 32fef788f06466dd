package io.railyard.transport.util;

import java.time.Duration;

/** A moment on the monotonic clock, and the time that was allowed to reach it. */
public record Deadline(long nanos, Duration allowed) {
  public static Deadline after(Duration allowed) {
    return new Deadline(System.nanoTime() + allowed.toNanos(), allowed);
  }

  public long remainingNanos() {
    return nanos - System.nanoTime();
  }

  public boolean passed() {
    return remainingNanos() <= 0;
  }

  @Override
  public String toString() {
    return allowed.toMillis() + " ms";
  }
}
