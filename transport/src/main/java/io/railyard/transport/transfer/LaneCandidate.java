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
  /** A second by default, where a healthy fabric needs milliseconds. */
  private static final int HEAD_START_SHARE = 30;

  /**
   * One trial read.
   *
   * @param prompt the outcome, or a failure as soon as a read that has another lane should take it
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

  /** Prefers other lanes for a while, and asks for a new trial before this one is used. */
  public synchronized void failed(Throwable cause) {
    attempt = null;
    failure = Futures.describe(cause);
    backoff.failed();
  }

  boolean isPaused() {
    return backoff.isPaused();
  }

  /** Why it last failed, unless it has passed a trial since. */
  @Nullable String failure() {
    return failure;
  }

  boolean everPassed() {
    return everPassed;
  }

  synchronized boolean isProven() {
    return attempt != null && attempt.outcome().isDone();
  }

  /** Whether a read could have it now, or after a short wait. It starts a trial that is due. */
  boolean isPromising() {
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
          Deadline.after(scope.tuning().connectTimeout().dividedBy(HEAD_START_SHARE));
      scope
          .network()
          .at(
              headStart,
              fresh.prompt(),
              () -> {
                // The fault may be this host's, and then every peer would cost the same wait.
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
