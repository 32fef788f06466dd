package io.railyard.shuffle.fetch.failover;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.transport.TransportException;
import io.railyard.transport.util.Backoff;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What all readers of a process know about one owner. An unreachable owner costs one reader a wait.
 * Later readers go straight to another source, while the owner is checked again at growing
 * intervals. Thread-safe.
 */
public final class PeerHealth {
  private enum State {
    UNTRIED,
    REACHED,
    /** Its host neither accepted nor refused the last connection. */
    UNANSWERED
  }

  private final RecentConnections recent;
  private final Backoff rechecks;
  private final Supplier<CompletableFuture<?>> recheck;

  @GuardedBy("this")
  private State state = State.UNTRIED;

  @GuardedBy("this")
  private @Nullable IOException unreachable;

  @GuardedBy("this")
  private boolean checking;

  PeerHealth(RecentConnections recent, Backoff rechecks, Supplier<CompletableFuture<?>> recheck) {
    this.recent = recent;
    this.rechecks = rechecks;
    this.recheck = recheck;
  }

  /** The owner has answered on its port. */
  public synchronized void onConnected() {
    moveTo(State.REACHED);
  }

  /** Remembers a failure of the transport, if it says that the owner cannot be reached. */
  public synchronized void onFailure(Throwable error) {
    if (Futures.cause(error) instanceof TransportException cause && meansUnreachable(cause)) {
      markUnreachable(cause);
      if (cause.isUnanswered()) {
        moveTo(State.UNANSWERED);
      }
    }
  }

  public synchronized void markUnreachable(IOException cause) {
    unreachable = cause;
    rechecks.failed();
  }

  /** A connection that broke may only have been idle, and other failures come with an answer. */
  static boolean meansUnreachable(TransportException error) {
    return switch (error.reason()) {
      case NO_LANE -> true;
      case UNREACHABLE, TIMEOUT -> !error.isLocal();
      case BROKEN, VOID, REJECTED -> false;
    };
  }

  public synchronized boolean wasReached() {
    return state == State.REACHED;
  }

  /**
   * Why the owner should not be waited for, or null. This starts a check that is due, so the caller
   * must hold no lock.
   */
  public @Nullable IOException whyUnreachable() {
    IOException cause;
    boolean due;
    synchronized (this) {
      cause =
          unreachable == null && state == State.UNTRIED && recent.mostWereUnanswered()
              ? new IOException("most ports that were tried did not answer")
              : unreachable;
      due = cause != null && !checking && !rechecks.isPaused();
      checking |= due;
    }
    if (due) {
      Futures.when(recheck.get(), back -> onChecked(true), error -> onChecked(false));
    }
    return cause;
  }

  private synchronized void onChecked(boolean isBack) {
    checking = false;
    if (isBack) {
      unreachable = null;
      rechecks.passed();
    } else {
      rechecks.failed();
    }
  }

  @GuardedBy("this")
  private void moveTo(State next) {
    if (next != state) {
      recent.add(next == State.REACHED);
    }
    state = next;
  }
}
