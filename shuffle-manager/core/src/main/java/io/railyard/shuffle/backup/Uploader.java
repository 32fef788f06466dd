package io.railyard.shuffle.backup;

import io.railyard.transport.util.Threads;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * A process's uploads. After one fails, outputs go without a backup for a pause, and then one at a
 * time tries the store. So a store that hangs holds up one task now and then, not every task.
 * Thread-safe.
 */
public final class Uploader implements AutoCloseable {
  static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(5);

  /** How an upload may go ahead. */
  enum Admission {
    ORDINARY,
    TRIAL,
    REFUSED
  }

  final BackupStorage store;
  final Duration timeout;
  final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.daemons("railyard-backup-write-"));
  private final Consumer<Throwable> onFailure;
  private final LongSupplier clock;
  private long pauseNanos;
  private long pausedAt;
  private boolean onTrial;

  public Uploader(
      BackupStorage store,
      Duration timeout,
      LongSupplier nanoClock,
      Consumer<Throwable> onFailure) {
    this.store = store;
    this.timeout = timeout;
    this.clock = nanoClock;
    this.onFailure = onFailure;
  }

  /**
   * Nothing is sent before the first byte. The caller finishes it or discards it.
   *
   * @param checkCancelled called several times a second during a wait; it throws to end that
   */
  public Upload begin(int folder, long mapId, int partitions, Runnable checkCancelled) {
    return new Upload(this, folder, mapId, partitions, checkCancelled);
  }

  synchronized Admission admit() {
    if (pauseNanos == 0) {
      return Admission.ORDINARY;
    }
    if (onTrial || clock.getAsLong() - pausedAt < pauseNanos) {
      return Admission.REFUSED;
    }
    onTrial = true;
    return Admission.TRIAL;
  }

  synchronized void succeeded(Admission admission) {
    abandoned(admission);
    pauseNanos = 0;
  }

  /** It ended for a reason that says nothing of the store. */
  synchronized void abandoned(Admission admission) {
    onTrial &= admission != Admission.TRIAL;
  }

  void failed(Admission admission, Throwable cause) {
    synchronized (this) {
      abandoned(admission);
      long longer = admission == Admission.TRIAL ? 2 * pauseNanos : pauseNanos;
      pauseNanos = Math.min(Math.max(longer, FIRST_PAUSE.toNanos()), LONGEST_PAUSE.toNanos());
      pausedAt = clock.getAsLong();
    }
    onFailure.accept(cause);
  }

  @Override
  public void close() {
    threads.shutdown();
  }
}
