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
 * Reads one leased payload into any kind of memory. Bytes that no lane can carry directly go
 * through host memory in steps. Several steps run at once, so that GPU copies overlap with the
 * lane's transfers.
 */
public final class StagedRead {

  private static final int STEP_BYTES = 4 << 20;

  private static final int DEPTH = 4;

  /** How many peers' bytes may be on their way to the heap at once. */
  private static final int TRANSIT_PEERS = 8;

  /** Moves the bytes of one step. */
  private interface Step {
    CompletableFuture<String> move(long from, int count);
  }

  /** Copies one step's bytes out of transit memory. */
  private interface Drain {
    void take(Slice arrived, long from) throws IOException;
  }

  private final ReadSession session;
  private final ScopeResources scope;
  private final LeaseRead transfer;
  private final int length;
  private final boolean onGpu;

  public StagedRead(ReadSession session, Frame.Rendezvous leased) {
    this.session = session;
    this.scope = session.scope();
    this.transfer = new LeaseRead(session, leased);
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
                  inSteps(
                      (from, count) ->
                          with(
                              target.share(from, count),
                              part -> session.stage(transfer, from, part))));
    }
    Drain upload =
        (arrived, from) -> {
          try (Slice part = target.share(from, arrived.length())) {
            part.gather(List.of(arrived));
            scope.traffic().staged(arrived.length());
          }
        };
    Supplier<CompletableFuture<String>> staged =
        () -> inSteps(throughTransit(upload, scope.worker().pools()::copy));
    return session.cipher() != null ? staged.get() : directOr(target, 0, length, staged);
  }

  public CompletableFuture<String> into(ByteBuffer target) {
    Step step =
        throughTransit(
            (arrived, from) -> target.put((int) from, arrived.bytes(), 0, (int) arrived.length()),
            Runnable::run);
    return onGpu
        ? inSteps(step)
        : inSteps(
            scope.arena().maxAllocation() / TRANSIT_PEERS,
            1,
            (from, count) -> session.transit().withPermit(() -> step.move(from, count)));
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
                                      () -> session.stage(transfer, from, transit))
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

  /**
   * Reads directly if a lane can. Uses {@code otherwise} if no lane can, or if all such lanes fail.
   */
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
                        && session.isOpen()
                    ? otherwise.get()
                    : failedFuture(error));
  }

  private CompletableFuture<String> inSteps(Step step) {
    return inSteps(
        Math.min(STEP_BYTES, Math.min(scope.arena().maxAllocation(), session.peerSlab())),
        DEPTH,
        step);
  }

  /** The future succeeds or fails only when no step is under way. */
  private CompletableFuture<String> inSteps(int stepBytes, int depth, Step step) {
    List<CompletableFuture<String>> chains =
        new ArrayList<>(Collections.nCopies(depth, completedFuture(LaneId.TCP.toString())));
    for (long at = 0; at < length; at += stepBytes) {
      long from = at;
      int turn = (int) (at / stepBytes % depth);
      chains.set(
          turn,
          chains
              .get(turn)
              .thenCompose(previous -> step.move(from, (int) Math.min(stepBytes, length - from))));
    }
    return Futures.all(chains).thenCompose(done -> chains.get(0));
  }

  private static CompletableFuture<String> with(
      Slice slice, Function<Slice, CompletableFuture<String>> use) {
    return completedFuture(slice).thenCompose(use).whenComplete((lane, error) -> slice.close());
  }
}
