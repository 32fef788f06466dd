package io.railyard.transport.util;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Says how long to pause before retrying something that has failed. Each pause is twice as long as
 * the last, up to a limit. The pauses start short again once the thing has worked for as long as
 * the last pause. Thread-safe.
 */
public final class Backoff {
  /** Pauses that double from {@code first} to {@code longest}. */
  public record Schedule(Duration first, Duration longest) {
    /** The length of the pause that follows {@code earlier} pauses. */
    public Duration pause(int earlier) {
      return Duration.ofNanos(
          (long)
              Math.min(Math.scalb((double) first.toNanos(), earlier), (double) longest.toNanos()));
    }
  }

  private final Schedule schedule;
  private final LongSupplier clock;

  @GuardedBy("this")
  private int doublings;

  @GuardedBy("this")
  private long pauseNanos;

  @GuardedBy("this")
  private long changedAt;

  @GuardedBy("this")
  private boolean failing;

  /** The longest pause is 16 times the first. */
  public Backoff(Duration first) {
    this(new Schedule(first, first.multipliedBy(16)), System::nanoTime);
  }

  /** {@code clock} gives nanoseconds, as {@link System#nanoTime} does. */
  public Backoff(Schedule schedule, LongSupplier clock) {
    this.schedule = schedule;
    this.clock = clock;
    changedAt = clock.getAsLong();
  }

  /** Starts a pause. Further failures during it have the same cause, and do not lengthen it. */
  public synchronized void failed() {
    if (!isPaused()) {
      long now = clock.getAsLong();
      doublings = !failing && now - changedAt >= pauseNanos ? 0 : doublings + 1;
      pauseNanos = schedule.pause(doublings).toNanos();
      changedAt = now;
      failing = true;
    }
  }

  /** Ends the pause. */
  public synchronized void passed() {
    if (failing) {
      changedAt = clock.getAsLong();
      failing = false;
    }
  }

  /** Whether there has been no success since the last failure. The pause may be over. */
  public synchronized boolean isFailing() {
    return failing;
  }

  public synchronized boolean isPaused() {
    return failing && clock.getAsLong() - changedAt < pauseNanos;
  }
}
