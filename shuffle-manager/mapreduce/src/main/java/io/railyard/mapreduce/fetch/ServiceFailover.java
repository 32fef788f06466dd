package io.railyard.mapreduce.fetch;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.mapreduce.conf.HadoopSettings;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.Decision;
import io.railyard.shuffle.fetch.failover.FailoverOptions;
import io.railyard.shuffle.fetch.failover.FailoverPolicy;
import io.railyard.shuffle.fetch.failover.OwnerStatus;
import io.railyard.shuffle.fetch.failover.PeerHealth;
import io.railyard.shuffle.fetch.failover.RetryState;
import io.railyard.transport.TransportException;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.mapreduce.task.reduce.MapHost;
import org.jspecify.annotations.Nullable;

/**
 * Applies the {@link FailoverPolicy} to one reducer's nodes. Hadoop hands out a node's maps batch
 * by batch, so what has failed is remembered here from one batch to the next. Hadoop gives a node
 * to one fetcher thread at a time. Thread-safe.
 */
final class ServiceFailover {
  private static final Duration RECHECK_PAUSE = Duration.ofMinutes(1);

  private final FailoverPolicy policy;
  private final Map<String, Node> nodes = new ConcurrentHashMap<>();

  ServiceFailover(HadoopSettings settings) {
    Duration timeout = settings.forReducer().get(TransportParameters.TIMEOUT);
    boolean http = settings.allowsHttp();
    policy =
        new FailoverPolicy(
            new FailoverOptions(
                /* retries= */ 0,
                settings.retryPause(),
                /* busyTimeout= */ timeout,
                /* probeTimeout= */ timeout,
                settings.restartTime(),
                RECHECK_PAUSE,
                /* hasEngineFetcher= */ http,
                http ? null : "HTTP may not stand in"),
            System::nanoTime);
  }

  Node of(MapHost host) {
    return nodes.computeIfAbsent(host.getHostName(), Node::new);
  }

  /** The service of one node. */
  final class Node {
    private final PeerHealth health = policy.newHealth(this::recheck);
    private final RetryState retries;

    private Node(String name) {
      retries =
          new RetryState(new OwnerBlocks(name, OwnerBlocks.Location.UNKNOWN_PEER, null, 0), health);
    }

    /**
     * The next batch itself is the check. A node that never answered is taken to have no service.
     */
    private CompletableFuture<?> recheck() {
      return health.wasReached()
          ? completedFuture(true)
          : failedFuture(new IOException("it never answered"));
    }

    boolean isLeftToHttp() {
      return policy.whySkipOwner(retries) != null;
    }

    /** The service has answered, though it may not have sent a segment. */
    void onAnswer() {
      health.onConnected();
    }

    void onSegmentCopied() {
      retries.onProgress();
    }

    /** The pause before the service is asked again, or null if the reducer should give up on it. */
    @Nullable Duration retry(IOException failure) {
      return policy.retryOwner(retries, classify(failure));
    }

    Decision giveUp(IOException failure) {
      Decision decision = policy.afterOwnerFailed(retries, classify(failure), OwnerStatus.UNKNOWN);
      if (decision instanceof Decision.Use) {
        health.markUnreachable(failure);
      }
      return decision;
    }
  }

  /**
   * Hadoop's scheduler counts failed fetches and decides when a map runs again. So every failure is
   * an outage of the node, unless it is this process's own or no lane reaches the node.
   */
  private static TransportException classify(IOException failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof TransportException known
          && (known.isLocal() || known.reason() == TransportException.Reason.NO_LANE)) {
        return known;
      }
      if (cause instanceof TransportException) {
        break;
      }
    }
    return new TransportException(
        TransportException.Reason.UNREACHABLE, Futures.describe(failure), failure);
  }
}
