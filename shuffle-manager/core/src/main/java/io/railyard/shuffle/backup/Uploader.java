package io.railyard.shuffle.backup;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.transport.util.Backoff;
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
    /** The one upload that finds out whether a failing store works again. */
    PROBE,
    REFUSED
  }

  final BackupStorage store;
  final Duration timeout;
  final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.daemons("railyard-backup-write-"));
  private final Consumer<Throwable> onFailure;
  private final Backoff backoff;

  @GuardedBy("this")
  private boolean probing;

  public Uploader(
      BackupStorage store,
      Duration timeout,
      LongSupplier nanoClock,
      Consumer<Throwable> onFailure) {
    this.store = store;
    this.timeout = timeout;
    this.backoff = new Backoff(new Backoff.Schedule(FIRST_PAUSE, LONGEST_PAUSE), nanoClock);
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
    if (!backoff.isFailing()) {
      return Admission.ORDINARY;
    }
    if (probing || backoff.isPaused()) {
      return Admission.REFUSED;
    }
    probing = true;
    return Admission.PROBE;
  }

  synchronized void succeeded(Admission admission) {
    abandoned(admission);
    backoff.passed();
  }

  /** It ended for a reason that says nothing of the store. */
  synchronized void abandoned(Admission admission) {
    probing &= admission != Admission.PROBE;
  }

  void failed(Admission admission, Throwable cause) {
    synchronized (this) {
      abandoned(admission);
      backoff.failed();
    }
    onFailure.accept(cause);
  }

  @Override
  public void close() {
    threads.shutdown();
  }
}
