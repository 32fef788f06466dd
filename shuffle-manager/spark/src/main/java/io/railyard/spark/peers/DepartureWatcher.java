package io.railyard.spark.peers;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.railyard.transport.util.Futures;
import io.railyard.transport.util.Threads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks the driver who has left, but only while some task waits for a quiet owner, and at most once
 * in an interval however many do. Thread-safe.
 */
public final class DepartureWatcher implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DepartureWatcher.class);

  private final PeerDirectory directory;
  private final Duration interval;
  private final AtomicBoolean due = new AtomicBoolean();
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(
          1, Threads.daemons("railyard-departures-"), new ThreadPoolExecutor.DiscardPolicy());

  public DepartureWatcher(PeerDirectory directory, Duration interval) {
    this.directory = directory;
    this.interval = interval;
    timer.setRemoveOnCancelPolicy(true);
  }

  /** What is known now. It never waits: the driver's answer is there for a later call. */
  public boolean hasLeft(String executorId) {
    boolean left = directory.hasLeft(executorId);
    if (!left && due.compareAndSet(false, true)) {
      timer.execute(this::ask);
    }
    return left;
  }

  private void ask() {
    try {
      directory.refresh();
    } catch (Exception e) {
      // Spark's RPC throws checked exceptions that it does not declare.
      LOG.debug("The driver did not say who has left", e);
    }
    var unused = timer.schedule(() -> due.set(false), interval.toNanos(), NANOSECONDS);
  }

  /** Runs a short action if the executor leaves before {@code until} ends. */
  public void watch(String executorId, CompletableFuture<?> until, Runnable action) {
    Runnable look =
        () -> {
          if (!until.isDone() && hasLeft(executorId)) {
            action.run();
          }
        };
    Future<?> looks =
        timer.scheduleWithFixedDelay(look, interval.toNanos(), interval.toNanos() / 4, NANOSECONDS);
    Futures.always(until, () -> looks.cancel(false));
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
