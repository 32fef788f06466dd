package io.railyard.shuffle.fetch.failover;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.backup.DamagedObjectException;
import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.Decision.Source;
import io.railyard.shuffle.fetch.failover.RetryState.Failure;
import io.railyard.transport.TransportException;
import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.util.Backoff;
import io.railyard.transport.util.Futures;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the source of each owner's blocks, decides when a failed request is sent again, and says
 * when no source is left. Spark and MapReduce both use it. It does no I/O and never waits. One
 * instance serves all readers of a process. Thread-safe.
 *
 * <p>The owner is asked first, then the backup, then the owners that the blocks have migrated to,
 * and last the engine's own fetcher. A fetch failure makes the engine run map tasks again, so it is
 * raised only if the owner or its data is gone. Any other fault fails only the reading task.
 */
public final class FailoverPolicy {
  /** Attempts after a void read or a bad checksum. Neither says that the owner is in trouble. */
  private static final int QUICK_RETRIES = 3;

  /** The longest pause after "busy", and before an attempt that another source could make. */
  private static final Duration SHORT_PAUSE = Duration.ofMillis(200);

  private static final Backoff.Schedule BUSY_PAUSES =
      new Backoff.Schedule(Duration.ofMillis(2), SHORT_PAUSE);
  private static final Duration LONGEST_RECHECK_PAUSE = Duration.ofMinutes(5);

  /**
   * A failed read of the backup costs the outputs of every lost executor, so it is retried for
   * about as long as Spark's own fetcher retries.
   */
  private static final int BACKUP_RETRIES = 5;

  private static final Backoff.Schedule BACKUP_PAUSES =
      new Backoff.Schedule(Duration.ofMillis(500), Duration.ofSeconds(8));

  private final FailoverOptions options;
  private final LongSupplier clock;
  private final RecentConnections recent;

  /** Set when retries did not help. Until a read succeeds, no other request spends time on them. */
  private volatile boolean backupIsDown;

  /** {@code clock} gives nanoseconds, as {@link System#nanoTime} does. */
  public FailoverPolicy(FailoverOptions options, LongSupplier clock) {
    this.options = options;
    this.clock = clock;
    recent = new RecentConnections(clock);
  }

  /** {@code recheck} finds out, without blocking, whether an unreachable owner answers again. */
  public PeerHealth newHealth(Supplier<CompletableFuture<?>> recheck) {
    Backoff.Schedule pauses = new Backoff.Schedule(options.recheckPause(), LONGEST_RECHECK_PAUSE);
    return new PeerHealth(recent, new Backoff(pauses, clock), recheck);
  }

  /** Whether any source but the owner itself could supply its blocks. */
  public boolean hasAlternative(RetryState state) {
    return options.hasEngineFetcher() || state.owner.backup() != null;
  }

  /**
   * Why to stop asking the owner at once, or null. An owner that is the only source gets all its
   * retries, whatever other readers have seen. The caller must hold no lock.
   */
  public @Nullable IOException whySkipOwner(RetryState state) {
    return state.health != null && hasAlternative(state) ? state.health.whyUnreachable() : null;
  }

  /**
   * Why to stop waiting for an owner that has been silent for a while, or null. Call it on the
   * reader's thread.
   */
  public @Nullable IOException whyStopWaiting(RetryState state, OwnerStatus status) {
    return status.hasLeft() ? OwnerGoneException.left() : whySkipOwner(state);
  }

  /** Chooses the source to begin with. Call it on the reader's thread. */
  public Decision firstSource(RetryState state, OwnerStatus status) {
    if (state.owner.location() == OwnerBlocks.Location.ENGINE_STORAGE) {
      return new Decision.Use(Source.ENGINE, null);
    }
    IOException skip =
        state.owner.location() == OwnerBlocks.Location.UNKNOWN_PEER
            ? OwnerGoneException.withoutAddress()
            : whySkipOwner(state);
    return skip == null
        ? new Decision.Use(Source.LANE, null)
        : afterOwnerFailed(state, skip, status);
  }

  /** The pause before the owner is asked again after that failure, or null to stop asking it. */
  public @Nullable Duration retryOwner(RetryState state, Throwable error) {
    if (error instanceof FetchException damaged && damaged.isCorrupt()) {
      return retryAtOnce(state, Failure.BAD_CHECKSUM);
    }
    if (!(error instanceof TransportException cause) || cause.reason() == Reason.NO_LANE) {
      return null;
    }
    if (cause.reason() == Reason.VOID) {
      return retryAtOnce(state, Failure.VOID_READ);
    }
    if (!cause.isLocal() && awaitsRestart(state)) {
      return options.retryPause();
    }
    boolean canMoveOn = hasAlternative(state) && !cause.isLocal();
    int earlier = state.count(Failure.CONNECTION);
    if (earlier >= options.retries() || (canMoveOn && PeerHealth.meansUnreachable(cause))) {
      return null;
    }
    // A connection that broke may simply have been idle, so the first retry is at once.
    if (earlier == 0 && cause.reason() == Reason.BROKEN) {
      return Duration.ZERO;
    }
    return canMoveOn
        ? Collections.min(List.of(options.retryPause(), SHORT_PAUSE))
        : options.retryPause();
  }

  private static @Nullable Duration retryAtOnce(RetryState state, Failure kind) {
    return state.count(kind) < QUICK_RETRIES ? Duration.ZERO : null;
  }

  /**
   * If there is another source, an owner that never answered is taken to run no Railyard at all.
   */
  private boolean awaitsRestart(RetryState state) {
    return state.health != null
        && (state.health.wasReached() || !hasAlternative(state))
        && state.lasted(Failure.CONNECTION, clock.getAsLong()).compareTo(options.restartTime()) < 0;
  }

  /**
   * The pause before an owner that answered "busy" is asked again, or null to stop asking it.
   *
   * @param serving true if the owner is serving other readers, and so is slow but working
   */
  public @Nullable Duration retryBusyOwner(RetryState state, boolean serving) {
    if (serving) {
      state.restartClock(Failure.BUSY);
    }
    if (state.lasted(Failure.BUSY, clock.getAsLong()).compareTo(options.busyTimeout()) >= 0) {
      return null;
    }
    long most = BUSY_PAUSES.pause(state.count(Failure.BUSY)).toNanos();
    // At random, or the readers that were turned away together would come back together.
    return Duration.ofNanos(ThreadLocalRandom.current().nextLong(most / 2, most));
  }

  /** The failure of an owner that {@link #retryBusyOwner} has given up on. */
  public IOException busyFailure() {
    return new IOException("it was busy for " + options.busyTimeout().toMillis() + " ms");
  }

  /** Chooses what follows when the owner is no longer asked. Call it on the reader's thread. */
  public Decision afterOwnerFailed(RetryState state, Throwable error, OwnerStatus status) {
    if (!(error instanceof IOException cause)) {
      return new Decision.Throw(error);
    }
    state.ownerFailure = cause;
    // The backup is slow and bills each request. The engine's fetcher is better for a live owner.
    boolean engineReachesOwner =
        options.hasEngineFetcher() && options.whyNoFallback() == null && isSetupFault(cause);
    return state.owner.backup() != null && !(engineReachesOwner && status.isAlive())
        ? new Decision.Use(Source.BACKUP, cause)
        : lastResort(state, cause, cause, status);
  }

  /** The pause before a failed request is sent to the backup again, or null to give up. */
  public @Nullable Duration retryBackup(Throwable error, int earlierFailures) {
    boolean isFinal =
        error instanceof FileNotFoundException
            || error instanceof DamagedObjectException
            || error instanceof TimeoutException
            || error instanceof CancellationException
            || error instanceof RejectedExecutionException
            || error instanceof Error;
    if (!isFinal && earlierFailures == BACKUP_RETRIES) {
      backupIsDown = true;
    }
    return isFinal || backupIsDown || earlierFailures == BACKUP_RETRIES
        ? null
        : BACKUP_PAUSES.pause(earlierFailures);
  }

  /** The backup has answered a read. */
  public void onBackupRead() {
    backupIsDown = false;
  }

  /** Chooses what follows when the backup has failed too. Call it on the reader's thread. */
  public Decision afterBackupFailed(RetryState state, Throwable failure, OwnerStatus status) {
    IOException first = requireNonNull(state.ownerFailure);
    IOException both =
        new IOException(Futures.describe(first) + ", and " + failure.getMessage(), failure);
    if (first instanceof FetchException) {
      first.addSuppressed(failure);
    }
    return lastResort(state, first, both, status);
  }

  /**
   * Whether to leave the backup for the owner again once that is reachable. An owner that sent
   * nothing after the last return gets no further chance.
   */
  public boolean mayReturnToOwner(RetryState state, BlockCursor.Place place) {
    return !(state.ownerFailure instanceof FetchException)
        && !place.equals(state.returnedAt)
        && whySkipOwner(state) != null;
  }

  /** The reader has left the backup for the owner at that place. */
  public void onReturnedToOwner(RetryState state, BlockCursor.Place place) {
    state.returnedAt = place;
    state.onProgress();
  }

  /** {@code failure} is the owner's own, and {@code cause} also tells what the backup did. */
  private Decision lastResort(
      RetryState state, IOException failure, IOException cause, OwnerStatus status) {
    if (failure instanceof FetchException) {
      // The engine's fetcher would find the same data missing or damaged.
      return new Decision.Throw(failure);
    }
    String name = state.owner.name();
    String why = Futures.describe(cause);
    // The engine's fetcher would meet a fault of this process too, and blame the owner for it.
    boolean isOwnFault =
        state.owner.isLocal() || (failure instanceof TransportException known && known.isLocal());
    if (isOwnFault || (!options.hasEngineFetcher() && cameWithAnAnswer(failure))) {
      return new Decision.Throw(new IOException("cannot read from " + name + ": " + why, cause));
    }
    List<OwnerBlocks> moved = status.relocate();
    if (!moved.isEmpty()) {
      return new Decision.Relocate(moved);
    }
    String forbidden = options.whyNoFallback();
    String refusal = forbidden == null ? why : why + ", and " + forbidden;
    if (TransportException.hasReason(failure, Reason.NO_LANE)
        && (forbidden != null || !options.hasEngineFetcher())) {
      return new Decision.Throw(
          new IOException("Railyard cannot fetch from " + name + ": " + refusal, cause));
    }
    if (!options.hasEngineFetcher()) {
      return new Decision.FailFetch(refusal, cause);
    }
    return status.engineCanServe()
        ? new Decision.Use(Source.ENGINE, cause)
        : new Decision.FailFetch("the driver has lost it: " + why, cause);
  }

  /** Whether the owner may be healthy, and only has no port or no lane for this reader. */
  private static boolean isSetupFault(IOException failure) {
    return (failure instanceof OwnerGoneException gone && gone.hadNoAddress())
        || TransportException.hasReason(failure, Reason.NO_LANE);
  }

  /** Whether the owner was alive when it failed, and nothing says that its data is gone. */
  private static boolean cameWithAnAnswer(IOException failure) {
    return failure instanceof TransportException known
        ? known.reason() == Reason.REJECTED || known.reason() == Reason.VOID
        : !(failure instanceof OwnerGoneException);
  }
}
