package io.railyard.shuffle.fetch.failover;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongSupplier;

/**
 * Whether the last owners to be tried answered on their ports. Older results say little about a
 * firewall, since hosts come and go and rules change. Thread-safe.
 */
final class RecentConnections {
  private static final int MAX_RESULTS = 16;
  private static final Duration MAX_AGE = Duration.ofMinutes(1);

  private record Result(long nanos, boolean answered) {}

  private final LongSupplier nanos;

  @GuardedBy("this")
  private final Deque<Result> results = new ArrayDeque<>();

  RecentConnections(LongSupplier nanos) {
    this.nanos = nanos;
  }

  synchronized void add(boolean answered) {
    results.add(new Result(nanos.getAsLong(), answered));
    if (results.size() > MAX_RESULTS) {
      results.remove();
    }
  }

  synchronized boolean mostWereUnanswered() {
    long now = nanos.getAsLong();
    results.removeIf(result -> now - result.nanos() > MAX_AGE.toNanos());
    return 2 * results.stream().filter(Result::answered).count() < results.size();
  }
}
