package io.railyard.shuffle.fetch;

import io.railyard.transport.TransportException;
import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Decides what follows from each failure of one owner's fetch, and whose fault it is in the end.
 */
final class RetryState {
  /** Attempts after a void read or a bad checksum. Neither says that the owner is in trouble. */
  private static final int QUICK_RETRIES = 3;

  /** The longest pause after "busy", and before an attempt that the engine could make instead. */
  private static final Duration SHORT_PAUSE = Duration.ofMillis(200);

  /** What to do next. */
  sealed interface Verdict {}

  record Retry(Duration pause) implements Verdict {}

  record HandOver(IOException cause) implements Verdict {}

  /** Only a {@link FetchException} blames the owner. */
  record Fail(Throwable error) implements Verdict {}

  private final RetryPolicy policy;
  private final Duration timeout;
  private final BlockCursor cursor;
  private int retries;
  private int voided;
  private int corrupt;
  private int refusals;
  private @Nullable Deadline busyUntil;

  RetryState(RetryPolicy policy, Duration timeout, BlockCursor cursor) {
    this.policy = policy;
    this.timeout = timeout;
    this.cursor = cursor;
  }

  void arrived() {
    retries = 0;
    voided = 0;
    refusals = 0;
    busyUntil = null;
  }

  void verified() {
    corrupt = 0;
  }

  /**
   * An owner that is {@code serving} other readers is slow but working, so its time starts again.
   */
  Verdict busy(boolean serving) {
    busyUntil = busyUntil != null && !serving ? busyUntil : Deadline.after(timeout);
    if (busyUntil.passed()) {
      return notTheOwners(new IOException("it was busy for " + busyUntil));
    }
    long most = Math.min(SHORT_PAUSE.toNanos(), 2_000_000L << Math.min(refusals++, 10));
    // At random, or the readers that were turned away together would come back together.
    return new Retry(Duration.ofNanos(ThreadLocalRandom.current().nextLong(most / 2, most)));
  }

  Verdict of(Throwable error) {
    if (error instanceof PieceGroup.CorruptException) {
      return corrupt++ < QUICK_RETRIES ? new Retry(Duration.ZERO) : new Fail(error);
    }
    if (error instanceof TransportException known) {
      return ofTransport(known);
    }
    return error instanceof IOException other && !(error instanceof FetchException)
        ? notTheOwners(other)
        : new Fail(error);
  }

  private Verdict ofTransport(TransportException error) {
    Reason reason = error.reason();
    if (policy.isAbsence(error)) {
      return new HandOver(error);
    }
    if (reason == Reason.VOID) {
      return voided++ < QUICK_RETRIES ? new Retry(Duration.ZERO) : notTheOwners(error);
    }
    if (retries++ < policy.retries()) {
      // A connection that broke may simply have been idle, so the first retry is at once.
      boolean atOnce = retries == 1 && reason == Reason.BROKEN;
      return new Retry(
          atOnce
              ? Duration.ZERO
              : policy.handOver() && !error.isLocal()
                  ? Collections.min(List.of(policy.pause(), SHORT_PAUSE))
                  : policy.pause());
    }
    if (error.isLocal()) {
      // The engine's fetcher would meet the same fault, and blame the owner for it.
      return new Fail(failure(error));
    }
    return policy.handOver() || reason == Reason.REJECTED
        ? notTheOwners(error)
        : new Fail(
            new FetchException(
                cursor.owner(), cursor.place().block(), Futures.describe(error), error));
  }

  /** The owner is alive, and nothing says that its data is gone. */
  private Verdict notTheOwners(IOException error) {
    return policy.handOver() && !cursor.owner().isLocal()
        ? new HandOver(error)
        : new Fail(failure(error));
  }

  private IOException failure(IOException cause) {
    return new IOException(
        "cannot read from " + cursor.owner().name() + ": " + Futures.describe(cause), cause);
  }
}
