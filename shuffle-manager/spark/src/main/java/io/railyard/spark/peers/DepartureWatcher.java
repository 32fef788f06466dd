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
 * Asks the driver which executors have left. It asks only while a task is waiting for a silent
 * owner, and at most once per interval however many tasks are waiting. Thread-safe.
 */
public final class DepartureWatcher implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DepartureWatcher.class);

  private final PeerDirectory directory;
  private final Duration interval;
  private final AtomicBoolean askedRecently = new AtomicBoolean();
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(
          1, Threads.daemons("railyard-departures-"), new ThreadPoolExecutor.DiscardPolicy());

  public DepartureWatcher(PeerDirectory directory, Duration interval) {
    this.directory = directory;
    this.interval = interval;
    timer.setRemoveOnCancelPolicy(true);
  }

  /**
   * Whether the executor is known to have left. This never blocks: it may ask the driver in the
   * background, and a later call sees the answer.
   */
  public boolean hasLeft(String executorId) {
    boolean left = directory.hasLeft(executorId);
    if (!left && askedRecently.compareAndSet(false, true)) {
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
    var unused = timer.schedule(() -> askedRecently.set(false), interval.toNanos(), NANOSECONDS);
  }

  /**
   * Runs {@code action}, which must be short, if the executor leaves before {@code until}
   * completes.
   */
  public void watch(String executorId, CompletableFuture<?> until, Runnable action) {
    Runnable check =
        () -> {
          if (!until.isDone() && hasLeft(executorId)) {
            action.run();
          }
        };
    Future<?> checks =
        timer.scheduleWithFixedDelay(
            check, interval.toNanos(), interval.toNanos() / 4, NANOSECONDS);
    Futures.always(until, () -> checks.cancel(false));
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
