package io.railyard.transport.transfer;

import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.Endpoint;
import io.railyard.transport.TransportException;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chooses among the lanes that reach one peer. A read waits only briefly for a lane's first trial,
 * and not at all for a later one, as long as another lane can carry it. Thread-safe.
 */
public final class LaneSelector {
  private static final Logger LOG = LoggerFactory.getLogger(LaneSelector.class);

  /** Makes a lane's link, or says why there is none. */
  interface Links {
    Link of(LaneId lane) throws IOException;
  }

  private final ScopeResources scope;
  private final String peer;

  private final Map<LaneId, LaneCandidate> candidates = new EnumMap<>(LaneId.class);
  private final Map<LaneId, LaneCandidate> gpuCandidates = new EnumMap<>(LaneId.class);
  private final Map<LaneId, String> unlinked = new EnumMap<>(LaneId.class);
  private final @Nullable StreamLink stream;

  public LaneSelector(ScopeResources scope, Peer peer, Frame.WireUp theirs) {
    this(scope, peer.name(), peer.nonce(), id -> scope.lanes().link(id, peer, theirs.lanes()));
  }

  LaneSelector(ScopeResources scope, String peer, Frame.Word nonce, Links links) {
    this.scope = scope;
    this.peer = peer;

    StreamLink found = null;
    for (LaneId id : scope.lanes().considered()) {
      try {
        Link link = links.of(id);
        LaneCandidate candidate = new LaneCandidate(scope, nonce, id, link);
        Link gpuLink = link.gpuLink();
        candidates.put(id, candidate);
        gpuCandidates.put(
            id, gpuLink == null ? candidate : new LaneCandidate(scope, nonce, id, gpuLink));
        found = link instanceof StreamLink tcp ? tcp : found;
      } catch (IOException e) {
        unlinked.put(id, Futures.describe(e));
      }
    }
    stream = found;
  }

  /** Whether a lane that is {@code usable} for GPU memory could read now, or after a short wait. */
  boolean anyForGpu(Predicate<LaneCandidate> usable) {
    return gpuCandidates.values().stream()
        .anyMatch(lane -> usable.test(lane) && isUsableSoonForHost(lane.id) && lane.isUsableSoon());
  }

  private boolean isUsableSoonForHost(LaneId id) {
    LaneCandidate host = candidates.get(id);
    return host != null && host.isUsableSoon();
  }

  /** Whether a one-sided lane has passed its trial, and has not failed since. */
  public boolean prefersOneSided() {
    return candidates.values().stream().anyMatch(lane -> lane.link.oneSided() && lane.isProven());
  }

  /** The best lane for host memory that is {@code usable}, and has passed its trial by now. */
  public CompletableFuture<LaneCandidate> select(Predicate<LaneCandidate> usable) {
    return new Search(candidates, usable, false).next();
  }

  /** The same for a read from or into GPU memory. */
  CompletableFuture<LaneCandidate> selectForGpu(Predicate<LaneCandidate> usable) {
    return new Search(gpuCandidates, usable, false).next();
  }

  /**
   * Tries the lanes in order of preference, then those whose trial reads were slow, then paused
   * ones.
   */
  private final class Search {
    private final Queue<LaneCandidate> ready = new ArrayDeque<>(2);
    private final Queue<LaneCandidate.Attempt> slow = new ArrayDeque<>(2);
    private final Queue<LaneCandidate> paused = new ArrayDeque<>(2);
    private final boolean waitsForTrials;

    Search(
        Map<LaneId, LaneCandidate> among, Predicate<LaneCandidate> usable, boolean waitsForTrials) {
      this.waitsForTrials = waitsForTrials;
      for (LaneCandidate candidate : among.values()) {
        if (usable.test(candidate)) {
          (candidate.isPaused() ? paused : ready).add(candidate);
        }
      }
    }

    CompletableFuture<LaneCandidate> next() {
      CompletableFuture<LaneCandidate> found;
      if (!ready.isEmpty()) {
        LaneCandidate.Attempt attempt = ready.remove().trial();
        slow.add(attempt);
        found = waitsForTrials ? attempt.outcome() : attempt.ifWorthTheWait();
      } else if (!slow.isEmpty()) {
        found = slow.remove().outcome();
      } else if (!paused.isEmpty()) {
        found = paused.remove().trial().outcome();
      } else {
        return failedFuture(noLane());
      }
      return found.exceptionallyCompose(error -> next());
    }
  }

  /**
   * If a lane has worked before, this is an outage that may pass, and not a configuration problem.
   */
  private TransportException noLane() {
    return new TransportException(
        candidates.values().stream().anyMatch(LaneCandidate::everPassed)
            ? TransportException.Reason.UNREACHABLE
            : TransportException.Reason.NO_LANE,
        "no lane reaches " + peer + ": " + reasons(LaneId.values().length),
        null);
  }

  /** The lane that reads would take now. */
  public CompletableFuture<Endpoint.Route> current() {
    return select(candidate -> true).thenApply(this::choice);
  }

  /** The lane that reads will take once the trial reads that are due have ended. */
  public CompletableFuture<Endpoint.Route> settled() {
    return new Search(candidates, candidate -> true, true).next().thenApply(this::choice);
  }

  private Endpoint.Route choice(LaneCandidate best) {
    return new Endpoint.Route(
        best.id.toString(),
        // An owner that encrypts reads the files itself, whatever the lane.
        scope.tuning().encrypt() ? FileAccess.OPEN : best.link.fileAccess(),
        reasons(List.of(LaneId.values()).indexOf(best.id)));
  }

  /**
   * Completes when some lane works. Logs the final choice, unless the same was logged for another
   * peer.
   */
  public CompletableFuture<?> announce() {
    return select(candidate -> true).thenRun(() -> Futures.when(settled(), this::log, none -> {}));
  }

  private void log(Endpoint.Route route) {
    route.passedOver().forEach(scope.traffic().passedOver()::add);
    if (scope.traffic().logged().allows("the choice of a lane", route.toString())) {
      LOG.info("Reading from {} over {}; passed over: {}", peer, route.lane(), route.passedOver());
    }
  }

  private Map<String, String> reasons(int firstLanes) {
    Map<String, String> reasons = new LinkedHashMap<>();
    for (LaneId id : Arrays.copyOf(LaneId.values(), firstLanes)) {
      LaneCandidate linked = candidates.get(id);
      String reason = linked == null ? unlinked.get(id) : linked.failure();
      if (reason != null && id != LaneId.SELF) {
        reasons.put(id.toString(), reason);
      }
    }
    return reasons;
  }

  /** The tcp lane's link, if both sides allow that lane. */
  public @Nullable StreamLink stream() {
    return stream;
  }

  /** A message for a lane that this side lacks is dropped, and its sender times out. */
  public void deliver(Frame.ToLane message) throws IOException {
    for (LaneCandidate candidate : candidates.values()) {
      if (candidate.id.toString().equals(message.lane())) {
        candidate.link.onMessage(message.message());
      }
    }
  }

  public void forget(long region) {
    candidates.values().forEach(candidate -> candidate.link.forget(region));
  }

  public void close() {
    candidates.values().forEach(candidate -> candidate.link.close());
  }
}
