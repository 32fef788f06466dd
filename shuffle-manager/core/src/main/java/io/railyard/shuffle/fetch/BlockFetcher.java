package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.blocks.SizeCorrection;
import io.railyard.shuffle.fetch.failover.FailoverOptions;
import io.railyard.shuffle.fetch.failover.FailoverPolicy;
import io.railyard.shuffle.fetch.failover.RetryState;
import io.railyard.shuffle.fetch.lane.LaneSource;
import io.railyard.shuffle.fetch.lane.Peers;
import io.railyard.shuffle.fetch.source.BlockSource;
import io.railyard.shuffle.fetch.source.ReceiveBudget;
import io.railyard.shuffle.protocol.LocalOwner;
import io.railyard.transport.Scope;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.param.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Opens readers' streams of blocks, and keeps what the readers of a process share. Thread-safe. */
public final class BlockFetcher {
  private final Scope scope;
  private final @Nullable LocalOwner local;
  private final FailoverPolicy policy;
  private final Duration stallTimeout;
  private final ReceiveBudget budget;
  private final Peers peers;

  /** {@code local} is null in a process that has no outputs of its own. */
  public BlockFetcher(
      Scope scope, Settings settings, @Nullable LocalOwner local, FailoverOptions options) {
    this.scope = scope;
    this.local = local;
    policy = new FailoverPolicy(options, System::nanoTime);
    // Every attempt ends by its own deadlines, unless a disk hangs. This timeout is for that case.
    stallTimeout =
        settings
            .get(TransportParameters.TIMEOUT)
            .multipliedBy(3)
            .plus(options.retryPause())
            .plusMinutes(1)
            .multipliedBy(options.retries() + 1L);
    budget = new ReceiveBudget(scope.arena());
    peers = new Peers(scope, policy, options.probeTimeout());
    tune(settings);
  }

  /** Takes over the live settings. */
  public void tune(Settings settings) {
    budget.tune(settings);
  }

  /** Starts fetching these blocks. The caller closes the stream. */
  public BlockStream open(int shuffleId, List<OwnerBlocks> owners, FetchObserver observer) {
    List<BlockCursor> cursors = new ArrayList<>();
    SizeCorrection ofAllOwners = new SizeCorrection();
    owners.forEach(owner -> cursors.add(new BlockCursor(owner, shuffleId, ofAllOwners)));
    cursors.removeIf(BlockCursor::isDone);
    // In random order, or every reducer would ask the same owner at the same moment.
    Collections.shuffle(cursors, ThreadLocalRandom.current());
    Prefetcher prefetcher = new Prefetcher(this, observer);
    try {
      cursors.forEach(prefetcher::add);
      prefetcher.resume();
    } catch (Throwable e) {
      prefetcher.close();
      throw e;
    }
    return new BlockStream(prefetcher);
  }

  /** For those of an owner's blocks that are a job's own GPU buffers. Nothing is asked yet. */
  public GpuFetch openOnGpu(int shuffleId, OwnerBlocks owner, FetchObserver observer) {
    return new GpuFetch(scope, requireNonNull(local), shuffleId, owner, observer);
  }

  /** Whether a stream would begin by asking the owner itself for these blocks. */
  public boolean asksOwner(OwnerBlocks owner) {
    return owner.isLocal()
        || (owner.location() == OwnerBlocks.Location.PEER
            && policy.whySkipOwner(newRetryState(owner)) == null);
  }

  RetryState newRetryState(OwnerBlocks owner) {
    boolean isPeer = owner.location() == OwnerBlocks.Location.PEER;
    return new RetryState(owner, isPeer ? peers.health(owner.address()) : null);
  }

  LaneSource newLaneSource(BlockSource.Listener listener) {
    return new LaneSource(peers, local, budget, policy, listener);
  }

  FailoverPolicy policy() {
    return policy;
  }

  ReceiveBudget budget() {
    return budget;
  }

  Duration stallTimeout() {
    return stallTimeout;
  }
}
