package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.protocol.LocalOwner;
import io.railyard.transport.Scope;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Opens readers' streams of blocks, and keeps what they share. Thread-safe. */
public final class BlockFetcher {
  private final Scope scope;
  private final @Nullable LocalOwner local;
  private final RetryPolicy policy;
  private final Duration timeout;
  private final Duration patience;
  private final ReceiveBudget allowance;
  private final PeerHealth contacts;

  /** {@code local} is null in a process that has no outputs of its own. */
  public BlockFetcher(
      Scope scope, Settings settings, @Nullable LocalOwner local, RetryPolicy policy) {
    this.scope = scope;
    this.local = local;
    this.policy = policy;
    timeout = settings.get(TransportParameters.TIMEOUT);
    // Every attempt ends by its own deadlines, unless a disk hangs. This one is for that.
    patience =
        timeout
            .multipliedBy(3)
            .plus(policy.pause())
            .plusMinutes(1)
            .multipliedBy(policy.retries() + 1L);
    allowance = new ReceiveBudget(scope.arena());
    contacts = new PeerHealth(scope, policy);
    tune(settings);
  }

  /** Takes over the live settings. */
  public void tune(Settings settings) {
    allowance.tune(settings);
  }

  /** Starts fetching partitions {@code start} to {@code end}, exclusive. */
  public BlockStream open(
      int shuffleId, int start, int end, List<OwnerBlocks> owners, FetchObserver observer) {
    List<BlockCursor> cursors = new ArrayList<>();
    SizeCorrection ofAllOwners = new SizeCorrection();
    owners.forEach(
        owner -> cursors.add(new BlockCursor(owner, shuffleId, start, end, ofAllOwners)));
    cursors.removeIf(BlockCursor::isDone);
    // Or every reducer would fall on the same owner at the same moment.
    Collections.shuffle(cursors, ThreadLocalRandom.current());
    Prefetcher prefetcher = new Prefetcher(this, observer);
    prefetcher.start(cursors);
    return new BlockStream(prefetcher);
  }

  /** For those of an owner's blocks that are a job's own GPU buffers. Nothing is asked yet. */
  public GpuFetch openOnGpu(int shuffleId, OwnerBlocks owner, FetchObserver observer) {
    return new GpuFetch(scope, local(), shuffleId, owner, observer);
  }

  /** Why a stream would leave that owner to the engine at once, or null if it would not. */
  public @Nullable IOException absence(WorkerAddress owner) {
    return contacts.of(owner).absence();
  }

  /** Null for this process, and for an owner whose address is unknown. */
  PeerHealth.@Nullable Contact contact(OwnerBlocks owner) {
    return owner.hasAddress() ? contacts.of(owner.address()) : null;
  }

  PeerFetch feed(BlockCursor cursor, Consumer<Throwable> fatal) {
    return new PeerFetch(
        cursor, contact(cursor.owner()), new RetryState(policy, timeout, cursor), fatal);
  }

  LocalOwner local() {
    return requireNonNull(local);
  }

  ReceiveBudget allowance() {
    return allowance;
  }

  Duration patience() {
    return patience;
  }
}
