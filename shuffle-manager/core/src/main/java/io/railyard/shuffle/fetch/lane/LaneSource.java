package io.railyard.shuffle.fetch.lane;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.failover.FailoverPolicy;
import io.railyard.shuffle.fetch.source.BlockSource;
import io.railyard.shuffle.fetch.source.OwnerFetch;
import io.railyard.shuffle.fetch.source.ReceiveBudget;
import io.railyard.shuffle.protocol.LocalOwner;
import io.railyard.transport.Listener;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Reads blocks from their owners: over the transport's lanes, or from this process's own store on
 * the reader's thread. Nothing that may block or call back runs under its lock. Such work is
 * queued, and done when the lock has been released. Thread-safe.
 */
public final class LaneSource implements BlockSource {
  private final Peers peers;
  private final @Nullable LocalOwner local;
  private final FailoverPolicy policy;
  private final Listener listener;
  private final PeerFetch.Actions actions = new DeferredActions();

  @GuardedBy("this")
  private final CreditScheduler scheduler;

  @GuardedBy("this")
  private final Queue<Runnable> deferredActions = new ArrayDeque<>();

  @GuardedBy("this")
  private boolean runningActions;

  @GuardedBy("this")
  private boolean suspended = true;

  /** {@code local} is null in a process that has no outputs of its own. */
  public LaneSource(
      Peers peers,
      @Nullable LocalOwner local,
      ReceiveBudget budget,
      FailoverPolicy policy,
      Listener listener) {
    this.peers = peers;
    this.local = local;
    this.policy = policy;
    this.listener = listener;
    scheduler = new CreditScheduler(budget, actions);
  }

  @Override
  public void fetch(OwnerFetch fetch) {
    Peers.Peer remote = fetch.owner().isLocal() ? null : peers.of(fetch.owner().address());
    synchronized (this) {
      scheduler.add(new PeerFetch(fetch, remote, policy, actions));
    }
    sendRequests();
  }

  @Override
  public @Nullable Result poll() {
    while (true) {
      PeerFetch peer;
      PeerFetch.Unread unread;
      PendingChunk ownBytes = null;
      synchronized (this) {
        peer = suspended ? null : scheduler.next();
        if (peer == null) {
          return null;
        }
        boolean stopped = peer.state() == PeerFetch.State.STOPPED;
        if (stopped && !scheduler.isOpen(peer) && !peer.hasWholeBlock()) {
          // The next source can as well fetch a block that the reader has not begun from its start.
          peer.dropUnread();
        }
        unread = peer.take();
        if (unread == null && stopped) {
          scheduler.remove(peer);
          return new GaveUp(peer.fetch, peer.stopCause());
        }
        if (unread == null) {
          ownBytes = scheduler.forceChunk(peer);
        }
      }
      if (unread == null) {
        copyOwnBytes(peer, requireNonNull(ownBytes));
      } else if (verify(peer, unread)) {
        return unread.delivery();
      }
    }
  }

  private void copyOwnBytes(PeerFetch peer, PendingChunk chunk) {
    try {
      PendingChunk.Answer answer = chunk.copy(requireNonNull(local));
      update(() -> peer.onAnswer(answer));
    } catch (IOException | RuntimeException | Error e) {
      update(() -> peer.onCreditFailed(chunk, e));
    }
  }

  /** Checksums are verified just before the bytes are read, which leaves them in the cache. */
  private boolean verify(PeerFetch peer, PeerFetch.Unread unread) {
    try {
      unread.pieces().verify(peer.fetch.owner());
    } catch (FetchException e) {
      unread.delivery().release();
      update(() -> peer.onBadChecksum(unread, e));
      return false;
    }
    peer.fetch.retries().onVerified();
    synchronized (this) {
      scheduler.onDelivered(peer, unread.delivery());
    }
    sendRequests();
    return true;
  }

  /** Probes the owners that have been silent for a while, and stops asking those that are gone. */
  public void checkSilentOwners() {
    List<PeerFetch> silent;
    synchronized (this) {
      silent = scheduler.silentPeers();
    }
    for (PeerFetch peer : silent) {
      if (policy.hasAlternative(peer.fetch.retries())) {
        peer.remote().probe();
      }
      IOException cause = policy.whyStopWaiting(peer.fetch.retries(), peer.fetch.status());
      if (cause != null) {
        update(() -> peer.stop(cause));
      }
    }
  }

  @Override
  public synchronized boolean isEmpty() {
    return scheduler.isEmpty();
  }

  @Override
  public void resume() {
    synchronized (this) {
      suspended = false;
    }
    sendRequests();
  }

  /** Credits that are in flight give their buffers back when they end. */
  @Override
  public synchronized void suspend() {
    suspended = true;
    scheduler.dropUnread();
  }

  @Override
  public void onReaderIdle() {
    synchronized (this) {
      if (!suspended) {
        scheduler.fill();
        scheduler.exceedShare();
      }
    }
    runDeferredActions();
  }

  private void sendRequests() {
    update(() -> {});
  }

  /** Makes a change under the lock, and then sends the requests that follow from it. */
  private void update(Runnable change) {
    apply(change);
    runDeferredActions();
  }

  private void apply(Runnable change) {
    // An error on one of the transport's threads must reach the reader, or it would wait for ever.
    try {
      synchronized (this) {
        change.run();
        if (!suspended) {
          scheduler.fill();
        }
      }
    } catch (RuntimeException | Error e) {
      listener.onError(e);
    }
  }

  /** The same for news from another thread, which the reader may be waiting for. */
  private void updateAndWake(Runnable change) {
    apply(change);
    listener.onReady();
    runDeferredActions();
  }

  /** One thread runs them at a time, so that futures which end at once do not nest. */
  private void runDeferredActions() {
    for (Runnable action = nextAction(false); action != null; action = nextAction(true)) {
      try {
        action.run();
      } catch (RuntimeException | Error e) {
        listener.onError(e);
      }
    }
  }

  private synchronized @Nullable Runnable nextAction(boolean isRunner) {
    if (runningActions && !isRunner) {
      return null;
    }
    runningActions = !deferredActions.isEmpty();
    return deferredActions.poll();
  }

  private synchronized void defer(Runnable action) {
    deferredActions.add(action);
  }

  private final class DeferredActions implements PeerFetch.Actions {
    @Override
    public void connect(PeerFetch peer) {
      defer(
          () -> {
            IOException skip = policy.whySkipOwner(peer.fetch.retries());
            if (skip != null) {
              updateAndWake(() -> peer.stop(skip));
              return;
            }
            Futures.when(
                peer.remote().connect(),
                route -> updateAndWake(() -> peer.onConnected(route)),
                error -> updateAndWake(() -> peer.onConnectFailed(error)));
          });
    }

    @Override
    public void send(PeerFetch peer, PendingChunk chunk) {
      defer(
          () ->
              Futures.when(
                  peer.remote().send(chunk),
                  answer -> updateAndWake(() -> peer.onAnswer(answer)),
                  error -> updateAndWake(() -> peer.onCreditFailed(chunk, error))));
    }

    @Override
    public void schedule(Duration pause, Runnable change) {
      defer(() -> peers.schedule(pause, () -> updateAndWake(change)));
    }
  }
}
