package io.railyard.transport.transfer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.TransportException;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Reads one leased payload into any kind of memory. What no lane can carry directly goes through
 * host memory in chunks, several at once, so that the GPU's copies overlap with the lane's.
 */
public final class StagedRead {

  private static final int CHUNK = 4 << 20;

  private static final int DEPTH = 4;

  /** How many peers' bytes may be on their way to the heap at once. */
  private static final int TRANSIT_PEERS = 8;

  /** Moves one chunk. */
  private interface Step {
    CompletableFuture<String> move(long from, int count);
  }

  /** Takes a chunk out of transit memory. */
  private interface Drain {
    void take(Slice chunk, long from) throws IOException;
  }

  private final ReadSession owner;
  private final ScopeResources scope;
  private final LeaseRead transfer;
  private final int length;
  private final boolean onGpu;

  public StagedRead(ReadSession owner, Frame.Rendezvous leased) {
    this.owner = owner;
    this.scope = owner.scope();
    this.transfer = new LeaseRead(owner, leased);
    this.length = (int) leased.length();
    this.onGpu = leased.ranges().stream().anyMatch(range -> range.region().key().type().onGpu());
  }

  public CompletableFuture<String> into(Slice target) {
    if (!target.type().onGpu()) {
      return !onGpu
          ? transfer.read(target, 0, length)
          : directOr(
              target,
              0,
              length,
              () ->
                  inChunks(
                      (from, count) ->
                          with(
                              target.share(from, count),
                              part -> owner.stage(transfer, from, part))));
    }
    Drain upload =
        (chunk, from) -> {
          try (Slice part = target.share(from, chunk.length())) {
            part.gather(List.of(chunk));
            scope.traffic().staged(chunk.length());
          }
        };
    Supplier<CompletableFuture<String>> staged =
        () -> inChunks(throughTransit(upload, scope.worker().pools()::copy));
    return owner.sealing() != null ? staged.get() : directOr(target, 0, length, staged);
  }

  public CompletableFuture<String> into(ByteBuffer target) {
    Step step =
        throughTransit(
            (chunk, from) -> target.put((int) from, chunk.bytes(), 0, (int) chunk.length()),
            Runnable::run);
    return onGpu
        ? inChunks(step)
        : inChunks(
            scope.arena().maxAllocation() / TRANSIT_PEERS,
            1,
            (from, count) -> owner.transit().withPermit(() -> step.move(from, count)));
  }

  private Step throughTransit(Drain drain, Executor drainer) {
    return (from, count) -> {
      CompletableFuture<Slice> room = scope.arena().allocateTransit(count);
      scope
          .network()
          .at(transfer.deadline(), room, () -> room.completeExceptionally(transfer.late(null)));
      return room.exceptionallyCompose(error -> failedFuture(transfer.broken(error)))
          .thenCompose(
              slice ->
                  with(
                      slice,
                      transit ->
                          (onGpu
                                  ? directOr(
                                      transit,
                                      from,
                                      count,
                                      () -> owner.stage(transfer, from, transit))
                                  : transfer.read(transit, from, count))
                              .thenCompose(
                                  lane ->
                                      Futures.on(
                                          drainer,
                                          () -> {
                                            try {
                                              drain.take(transit, from);
                                              return lane;
                                            } catch (IOException e) {
                                              throw transfer.broken(e);
                                            }
                                          }))));
    };
  }

  /** Reads directly if a lane can, and the other way if none can or all that can fail. */
  private CompletableFuture<String> directOr(
      Slice target, long from, int count, Supplier<CompletableFuture<String>> otherwise) {
    if (!transfer.hasLane(target, from, count)) {
      return otherwise.get();
    }
    return transfer
        .read(target, from, count)
        .exceptionallyCompose(
            error ->
                TransportException.hasReason(error, TransportException.Reason.BROKEN)
                        && owner.isOpen()
                    ? otherwise.get()
                    : failedFuture(error));
  }

  private CompletableFuture<String> inChunks(Step step) {
    return inChunks(
        Math.min(CHUNK, Math.min(scope.arena().maxAllocation(), owner.peerSlab())), DEPTH, step);
  }

  /** Ends, either way, only when no chunk is under way. */
  private CompletableFuture<String> inChunks(int chunk, int depth, Step step) {
    List<CompletableFuture<String>> chains =
        new ArrayList<>(Collections.nCopies(depth, completedFuture(LaneId.TCP.toString())));
    for (long at = 0; at < length; at += chunk) {
      long from = at;
      int turn = (int) (at / chunk % depth);
      chains.set(
          turn,
          chains
              .get(turn)
              .thenCompose(previous -> step.move(from, (int) Math.min(chunk, length - from))));
    }
    return Futures.all(chains).thenCompose(done -> chains.get(0));
  }

  private static CompletableFuture<String> with(
      Slice slice, Function<Slice, CompletableFuture<String>> use) {
    return completedFuture(slice).thenCompose(use).whenComplete((lane, error) -> slice.close());
  }
}
