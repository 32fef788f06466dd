package io.railyard.mapreduce.fetch;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.railyard.mapreduce.conf.HadoopSettings;
import io.railyard.transport.Scope;
import io.railyard.transport.TransportException;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.mapreduce.task.reduce.MapHost;

/** Finds the port on which each node's service listens. Thread-safe. */
final class ServiceLocator {
  /**
   * How long the usual port is tried before the spare one. The usual port may never answer, if
   * Tez's server has it or a firewall drops it.
   */
  private static final long HEAD_START_MILLIS = 200;

  private final HadoopSettings settings;
  private final Scope scope;
  private final Map<String, WorkerAddress> found = new ConcurrentHashMap<>();

  ServiceLocator(HadoopSettings settings, Scope scope) {
    this.settings = settings;
    this.scope = scope;
  }

  CompletableFuture<WorkerAddress> find(MapHost host) throws IOException {
    WorkerAddress known = found.get(host.getBaseUrl());
    if (known != null) {
      return completedFuture(known);
    }
    List<WorkerAddress> candidates = candidates(host);
    return (candidates.size() == 1
            ? completedFuture(candidates.get(0))
            : race(candidates.get(0), candidates.get(1)))
        .thenApply(
            address -> {
              found.put(host.getBaseUrl(), address);
              return address;
            });
  }

  /** The address that {@link #find} last returned for this host. */
  WorkerAddress of(MapHost host) {
    return requireNonNull(found.get(host.getBaseUrl()));
  }

  /** Forgets a host's port, because a service that restarts may take the other one. */
  void forget(MapHost host) {
    found.remove(host.getBaseUrl());
  }

  private List<WorkerAddress> candidates(MapHost host) throws IOException {
    URL http = URI.create(host.getBaseUrl()).toURL();
    try {
      List<Integer> ports = settings.ports(http.getPort());
      if (ports.isEmpty()) {
        throw new IllegalArgumentException("no port is left after " + http.getPort());
      }
      return ports.stream()
          .map(port -> new WorkerAddress(HadoopSettings.SERVICE_ID, http.getHost(), port))
          .toList();
    } catch (IllegalArgumentException e) {
      throw new IOException(host + " can have no Railyard service: " + e.getMessage(), e);
    }
  }

  /** Completes with the first address that answers, or else with the usual port's failure. */
  private CompletableFuture<WorkerAddress> race(WorkerAddress usual, WorkerAddress spare) {
    CompletableFuture<WorkerAddress> winner = new CompletableFuture<>();
    CompletableFuture<Boolean> first = answers(usual).thenApply(winner::complete);
    CompletableFuture<Boolean> second =
        first
            .exceptionally(error -> false)
            .completeOnTimeout(false, HEAD_START_MILLIS, MILLISECONDS)
            .thenCompose(
                won -> won ? completedFuture(false) : answers(spare).thenApply(winner::complete));
    Futures.always(second, () -> Futures.when(first, won -> {}, winner::completeExceptionally));
    return winner;
  }

  /**
   * A service that no lane reaches counts as answering. The next request reports the missing lane.
   */
  private CompletableFuture<WorkerAddress> answers(WorkerAddress address) {
    return scope
        .endpoint(address)
        .currentRoute()
        .thenApply(route -> address)
        .exceptionallyCompose(
            error ->
                TransportException.hasReason(error, TransportException.Reason.NO_LANE)
                    ? completedFuture(address)
                    : failedFuture(error));
  }
}
