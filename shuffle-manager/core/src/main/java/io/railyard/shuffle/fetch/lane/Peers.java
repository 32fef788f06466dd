package io.railyard.shuffle.fetch.lane;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.fetch.failover.FailoverPolicy;
import io.railyard.shuffle.fetch.failover.PeerHealth;
import io.railyard.transport.Endpoint;
import io.railyard.transport.Scope;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.LruCache;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/** The owners that this process has fetched from. All its readers share them. Thread-safe. */
public final class Peers {
  private static final int MAX_PEERS = 16_384;

  private final Scope scope;
  private final FailoverPolicy policy;
  private final Duration probeTimeout;

  @GuardedBy("this")
  private final LruCache<WorkerAddress, Peer> peers = new LruCache<>(MAX_PEERS);

  public Peers(Scope scope, FailoverPolicy policy, Duration probeTimeout) {
    this.scope = scope;
    this.policy = policy;
    this.probeTimeout = probeTimeout;
  }

  public PeerHealth health(WorkerAddress address) {
    return of(address).health;
  }

  synchronized Peer of(WorkerAddress address) {
    Peer peer = peers.get(address);
    if (peer == null) {
      peer = new Peer(address);
      peers.put(address, peer);
    }
    return peer;
  }

  /** Runs a short task later, on the transport's timer thread. */
  void schedule(Duration delay, Runnable task) {
    scope.schedule(delay, task);
  }

  /** One owner. Its connections, probes and credits all report to its health. */
  final class Peer {
    final BandwidthEstimator bandwidth = new BandwidthEstimator();
    private final PeerHealth health = policy.newHealth(this::recheck);
    private final Endpoint endpoint;
    private final AtomicBoolean probing = new AtomicBoolean();

    private Peer(WorkerAddress address) {
      endpoint = scope.endpoint(address);
    }

    /** Never throws. */
    CompletableFuture<Endpoint.Route> connect() {
      return reported(
          completedFuture(endpoint)
              .thenCompose(Endpoint::currentRoute)
              .thenApply(
                  route -> {
                    health.onConnected();
                    return route;
                  }));
    }

    CompletableFuture<PendingChunk.Answer> send(PendingChunk chunk) {
      return reported(chunk.send(endpoint));
    }

    /** Finds out in the background whether the owner is slow or gone. */
    void probe() {
      if (probing.compareAndSet(false, true)) {
        Futures.always(reported(endpoint.probe(probeTimeout)), () -> probing.set(false));
      }
    }

    /** The probe gives up on a dropped port much sooner than the connection does. */
    private CompletableFuture<?> recheck() {
      probe();
      return connect();
    }

    private <T> CompletableFuture<T> reported(CompletableFuture<T> work) {
      return work.whenComplete(
          (value, error) -> {
            if (error != null) {
              health.onFailure(error);
            }
          });
    }
  }
}
