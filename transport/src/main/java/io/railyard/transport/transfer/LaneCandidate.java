package io.railyard.transport.transfer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.TrialRead;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.Backoff;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A link, and what is known of its health. Thread-safe. */
public final class LaneCandidate {
  /**
   * A first trial gets the connect timeout divided by this before reads use another lane. That is a
   * second by default, and a healthy fabric needs milliseconds.
   */
  private static final int HEAD_START_DIVISOR = 30;

  /**
   * One trial read.
   *
   * @param prompt completes like {@code outcome}, but fails early once reads should stop waiting
   *     and use another lane
   */
  record Attempt(
      CompletableFuture<LaneCandidate> outcome, CompletableFuture<LaneCandidate> prompt) {
    CompletableFuture<LaneCandidate> ifWorthTheWait() {
      return outcome.isDone() ? outcome : prompt;
    }
  }

  public final LaneId id;
  public final Link link;

  private final ScopeResources scope;
  private final Frame.Word nonce;
  private final Backoff backoff;
  private @Nullable Attempt attempt;
  private volatile @Nullable String failure;
  private volatile boolean everPassed;

  LaneCandidate(ScopeResources scope, Frame.Word nonce, LaneId id, Link link) {
    this.scope = scope;
    this.nonce = nonce;
    this.id = id;
    this.link = link;
    backoff = new Backoff(scope.tuning().laneRetry());
  }

  /**
   * Pauses this lane, so that others are preferred, and requires a new trial read before its next
   * use.
   */
  public synchronized void failed(Throwable cause) {
    attempt = null;
    failure = Futures.describe(cause);
    backoff.failed();
  }

  boolean isPaused() {
    return backoff.isPaused();
  }

  /** Why the lane last failed, or null if it has passed a trial read since. */
  @Nullable String failure() {
    return failure;
  }

  boolean everPassed() {
    return everPassed;
  }

  synchronized boolean isProven() {
    return attempt != null && attempt.outcome().isDone();
  }

  /**
   * Whether a read could use this lane now or after a short wait. Starts a trial read if one is
   * due.
   */
  boolean isUsableSoon() {
    return !isPaused() && !trial().ifWorthTheWait().isCompletedExceptionally();
  }

  /** The trial that has passed or is under way, or else a new one. */
  Attempt trial() {
    Attempt fresh;
    boolean again;
    synchronized (this) {
      if (attempt != null) {
        return attempt;
      }
      fresh = new Attempt(new CompletableFuture<>(), new CompletableFuture<>());
      attempt = fresh;
      again = failure != null;
    }
    Futures.when(
        link.oneSided() ? readNonce() : completedFuture(nonce.value()),
        value -> {
          passed();
          fresh.outcome().complete(this);
          fresh.prompt().complete(this);
        },
        error -> {
          failed(new IOException("the trial read failed: " + Futures.describe(error), error));
          fresh.outcome().completeExceptionally(error);
          fresh.prompt().completeExceptionally(error);
        });
    if (again || scope.lanes().slowToAnswer().contains(id)) {
      giveUp(fresh);
    } else if (id.isFabric()) {
      Deadline headStart =
          Deadline.after(scope.tuning().connectTimeout().dividedBy(HEAD_START_DIVISOR));
      scope
          .network()
          .at(
              headStart,
              fresh.prompt(),
              () -> {
                // The fault may be on this host, so do not wait for this lane with other peers
                // either.
                scope.lanes().slowToAnswer().add(id);
                giveUp(fresh);
              });
    }
    return fresh;
  }

  private synchronized void passed() {
    backoff.passed();
    failure = null;
    everPassed = true;
    scope.lanes().slowToAnswer().remove(id);
  }

  private static void giveUp(Attempt slow) {
    slow.prompt().completeExceptionally(new IOException("the trial read is under way"));
  }

  private CompletableFuture<Long> readNonce() {
    if (!link.reaches(nonce.region())) {
      return failedFuture(new IOException("the peer has registered no memory with this lane"));
    }
    // Well inside the connect timeout, so that a lane that hangs leaves time for the next.
    Deadline deadline = Deadline.after(scope.tuning().connectTimeout().dividedBy(3));
    return link.rails(false).thenCompose(rails -> TrialRead.through(rails.get(0), nonce, deadline));
  }
}
