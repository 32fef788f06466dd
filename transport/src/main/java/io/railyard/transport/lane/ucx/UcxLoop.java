package io.railyard.transport.lane.ucx;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.railyard.transport.util.Deadline;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import org.openucx.jucx.ucp.UcpWorker;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one thread that calls a UCX worker. It sleeps until UCX has an event or there is a task; or,
 * for transports that raise no events, it polls.
 */
final class UcxLoop {
  private static final Logger LOG = LoggerFactory.getLogger(UcxLoop.class);

  private static final Duration LINGER = Duration.ofSeconds(3);
  private static final Executor WAKEUP_TIMER =
      CompletableFuture.delayedExecutor(2, MILLISECONDS, Runnable::run);

  private static final long BUSY_POLL_NANOS = 20_000;
  private static final long IDLE_POLL_NANOS = 2_000_000;

  private final UcpWorker worker;
  private final boolean polls;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Thread thread;
  private boolean ended;
  private boolean stopping;
  private int unfinished;
  private Deadline busyUntil = Deadline.after(Duration.ZERO);
  private boolean wakeupScheduled;

  /** {@code whenEnded} runs once the worker has been destroyed. */
  UcxLoop(UcpWorker worker, boolean polls, Runnable whenEnded) {
    this.worker = worker;
    this.polls = polls;
    thread = new Thread(null, () -> run(whenEnded), "railyard-ucx", 0, false);
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  /** Call on the loop thread only. */
  UcpWorker worker() {
    return worker;
  }

  /** Any thread may call. Returns false if the task will never run. */
  synchronized boolean execute(Runnable task) {
    if (!ended) {
      tasks.add(task);
      if (polls) {
        LockSupport.unpark(thread);
      } else if (!thread.equals(Thread.currentThread())) {
        worker.signal();
      }
    }
    return !ended;
  }

  /**
   * Counts an operation as started, on the loop thread only. The UCX worker is not destroyed until
   * every such operation has called {@link #finish}.
   */
  void begin() {
    unfinished++;
  }

  void finish() {
    unfinished--;
  }

  /** Stops the loop once the queued tasks, and all operations that they start, have finished. */
  void stop() {
    execute(() -> stopping = true);
  }

  private void run(Runnable whenEnded) {
    while (!tryEnd()) {
      try {
        Runnable task = tasks.poll();
        if (task != null) {
          task.run();
        } else if (worker.progress() != 0) {
          busyUntil = Deadline.after(LINGER);
        } else if (polls) {
          boolean busy = unfinished > 0 || !busyUntil.passed();
          LockSupport.parkNanos(busy ? BUSY_POLL_NANOS : IDLE_POLL_NANOS);
        } else if (tasks.isEmpty()) {
          sleep();
        }
      } catch (Exception e) {
        LOG.warn("A call to UCX failed", e);
      }
    }
    worker.close();
    whenEnded.run();
  }

  /**
   * Waits for an event. UCX's UD transport can have packets to send without raising one, so a loop
   * that is busy, or was recently, also schedules a wakeup.
   */
  private void sleep() {
    if (!wakeupScheduled && (unfinished > 0 || !busyUntil.passed())) {
      wakeupScheduled = true;
      WAKEUP_TIMER.execute(() -> execute(() -> wakeupScheduled = false));
    }
    worker.waitForEvents();
  }

  private synchronized boolean tryEnd() {
    ended = stopping && unfinished == 0 && tasks.isEmpty();
    return ended;
  }
}
