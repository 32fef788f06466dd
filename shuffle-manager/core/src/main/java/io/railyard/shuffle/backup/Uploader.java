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
 * Runs a process's uploads. After an upload fails, outputs get no backup during a pause, and then
 * one upload at a time tries the backup storage. So storage that hangs delays an occasional task,
 * not every task. Thread-safe.
 */
public final class Uploader implements AutoCloseable {
  static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(5);

  /** How an upload may go ahead. */
  enum Admission {
    ORDINARY,
    /** The one upload that tests whether failing storage works again. */
    PROBE,
    REFUSED
  }

  final BackupStorage storage;
  final Duration timeout;
  final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.daemons("railyard-backup-write-"));
  private final Consumer<Throwable> onFailure;
  private final Backoff backoff;

  @GuardedBy("this")
  private boolean probing;

  public Uploader(
      BackupStorage storage,
      Duration timeout,
      LongSupplier nanoClock,
      Consumer<Throwable> onFailure) {
    this.storage = storage;
    this.timeout = timeout;
    this.backoff = new Backoff(new Backoff.Schedule(FIRST_PAUSE, LONGEST_PAUSE), nanoClock);
    this.onFailure = onFailure;
  }

  /**
   * Begins an upload, which the caller must finish or discard. It sends nothing until its first
   * byte is written.
   *
   * @param checkCancelled called several times a second during a wait; it throws to end the wait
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

  /** Records that an upload ended for a reason that says nothing about the backup storage. */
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
