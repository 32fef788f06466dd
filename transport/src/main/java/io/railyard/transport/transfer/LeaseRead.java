package io.railyard.transport.transfer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.TransportException;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.lane.StaleKeyException;
import io.railyard.transport.lane.VoidReadException;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads one leased payload: striped over a lane's rails, checked against the lease's generation
 * word, and moved to another rail, then another lane, if one fails.
 */
public final class LeaseRead {
  private static final Logger LOG = LoggerFactory.getLogger(LeaseRead.class);

  private final ReadSession session;
  private final ScopeResources scope;
  private final Frame.Word generation;
  private final List<Frame.Range> ranges;
  private final byte[] seal;

  private final Deadline deadline;
  private final Set<LaneCandidate> failedLanes = ConcurrentHashMap.newKeySet();

  LeaseRead(ReadSession session, Frame.Rendezvous leased) {
    this.session = session;
    this.scope = session.scope();
    this.generation = leased.generation();
    this.ranges = leased.ranges();
    this.seal = leased.seal();

    this.deadline = Deadline.after(scope.tuning().timeout());
  }

  public long lease() {
    return generation.value();
  }

  public Deadline deadline() {
    return deadline;
  }

  /** Whether a healthy lane could do this read from or into GPU memory. */
  boolean hasLane(Slice target, long from, int count) {
    return session.laneSelector().anyForGpu(carrying(copies(target, from, count)));
  }

  private Predicate<LaneCandidate> carrying(List<Copy> copies) {
    return lane -> !failedLanes.contains(lane) && copies.stream().allMatch(lane.link::carries);
  }

  /** Puts {@code count} plain bytes, starting {@code from}, at the target's start. */
  CompletableFuture<String> read(Slice target, long from, int count) {
    CompletableFuture<String> read = read(copies(target, from, count), null);
    PayloadCipher sealing = session.cipher();
    return sealing == null
        ? read
        : read.thenCompose(
            lane ->
                Futures.on(
                    scope.worker().pools()::copy,
                    () -> {
                      try {
                        sealing.open(target.bytes().limit(count), from, seal);
                        return lane;
                      } catch (IOException e) {
                        throw voided(e);
                      }
                    }));
  }

  /** Copies that put up to {@code count} bytes, starting {@code from}, at the target's start. */
  private List<Copy> copies(Slice target, long from, long count) {
    List<Copy> all = new ArrayList<>(ranges.size());
    long at = target.offset() - from;
    for (Frame.Range range : ranges) {
      all.add(new Copy(range.region(), range.offset(), target.region(), at, range.length()));
      at += range.length();
    }
    return Stripes.window(all, from, from + count);
  }

  private CompletableFuture<String> read(List<Copy> copies, @Nullable Throwable earlier) {
    LaneSelector routes = session.laneSelector();
    return (touchGpu(copies)
            ? routes.selectForGpu(carrying(copies))
            : routes.select(carrying(copies)))
        .exceptionallyCompose(none -> failedFuture(broken(earlier != null ? earlier : none)))
        .thenCompose(
            lane ->
                over(lane, copies)
                    .thenApply(done -> lane.id.toString())
                    .exceptionallyCompose(error -> recover(lane, copies, Futures.cause(error))));
  }

  private static boolean touchGpu(List<Copy> copies) {
    return copies.stream().anyMatch(Copy::touchesGpu);
  }

  private CompletableFuture<?> over(LaneCandidate lane, List<Copy> copies) {
    return lane.link
        .rails(Stripes.length(copies) >= 2 * Stripes.MIN_STRIPE)
        .thenCompose(
            open -> {
              List<Rail> rails = new ArrayList<>(open);
              Collections.rotate(rails, ThreadLocalRandom.current().nextInt(rails.size()));
              List<List<Copy>> stripes =
                  Stripes.split(copies, rails.stream().mapToDouble(Rail::bandwidth).toArray());
              List<CompletableFuture<Carried>> reads =
                  IntStream.range(0, stripes.size())
                      .mapToObj(i -> onSomeRail(lane, rails, i, 0, readOf(stripes.get(i))))
                      .toList();
              return Futures.all(reads)
                  .handle((done, error) -> Optional.ofNullable(error))
                  .thenCompose(
                      failure ->
                          failure.isEmpty()
                                  && reads.stream().allMatch(read -> read.join().checked())
                              ? completedFuture(true)
                              : checked(lane, rails, failure.orElse(null)))
                  .thenRun(() -> count(lane.id, reads, stripes));
            });
  }

  /**
   * A stripe that has arrived. {@code checked} is true if its rail then saw that the lease still
   * held.
   */
  private record Carried(Rail rail, boolean checked) {}

  private Function<Rail, CompletableFuture<Carried>> readOf(List<Copy> stripe) {
    return rail -> {
      CompletableFuture<Long> word = rail.readAndCheck(stripe, generation, deadline);
      return word != null
          ? word.thenApply(seen -> new Carried(rail, seen == generation.value()))
          : rail.read(generation.value(), stripe, deadline)
              .thenApply(done -> new Carried(rail, false));
    };
  }

  private void count(
      LaneId lane, List<CompletableFuture<Carried>> reads, List<List<Copy>> stripes) {
    for (int i = 0; i < stripes.size(); i++) {
      String rail = reads.get(i).join().rail().name();
      scope.traffic().carried(lane, rail, Stripes.length(stripes.get(i)));
    }
  }

  /** Tries each rail once, starting at {@code first}. */
  private <T> CompletableFuture<T> onSomeRail(
      LaneCandidate lane,
      List<Rail> rails,
      int first,
      int tried,
      Function<Rail, CompletableFuture<T>> operation) {
    Rail rail = rails.get((first + tried) % rails.size());
    return operation
        .apply(rail)
        .exceptionallyCompose(
            error -> {
              if (tried + 1 == rails.size()
                  || isFinal(Futures.cause(error))
                  || Futures.cause(error) instanceof StaleKeyException) {
                return failedFuture(error);
              }
              failedOver(lane.id + " connection " + rail.name(), error);
              return onSomeRail(lane, rails, first, tried + 1, operation);
            });
  }

  /**
   * Reads the generation word once the data has arrived. It is read after a failure too, because
   * the lane is not at fault if the memory was freed when the lease ended.
   */
  private CompletableFuture<Boolean> checked(
      LaneCandidate lane, List<Rail> rails, @Nullable Throwable failure) {
    CompletableFuture<Boolean> outcome =
        failure == null ? completedFuture(true) : failedFuture(failure);
    if (!lane.link.oneSided() || deadline.passed()) {
      return lane.link.oneSided() ? failedFuture(late(failure)) : outcome;
    }
    List<Rail> open = rails.stream().filter(Rail::isOpen).toList();
    if (open.isEmpty()
        && failure != null
        && !(Futures.cause(failure) instanceof StaleKeyException)) {
      return outcome;
    }
    return (open.isEmpty() ? lane.link.rails(false) : completedFuture(open))
        .thenCompose(
            usable ->
                onSomeRail(
                    lane,
                    usable,
                    0,
                    0,
                    rail -> rail.readWord(generation.region(), generation.offset(), deadline)))
        .exceptionallyCompose(error -> failedFuture(failure != null ? failure : error))
        .thenCompose(
            word ->
                word == generation.value()
                    ? outcome
                    : failedFuture(new VoidReadException("the lease has ended", failure)));
  }

  private CompletableFuture<String> recover(
      LaneCandidate lane, List<Copy> copies, Throwable error) {
    if (error instanceof VoidReadException) {
      // The owner's notice that a region has ended may have come before this read attached it.
      copies.forEach(copy -> lane.link.forget(copy.remote().id()));
      return failedFuture(voided(error));
    }
    if (isFinal(error)) {
      // A fabric that loses packets may report its error only after the read's deadline.
      if (lane.id.isFabric() && session.isOpen()) {
        lane.failed(error);
      }
      return failedFuture(deadline.passed() ? late(error) : broken(error));
    }
    failedLanes.add(lane);
    lane.failed(error);
    failedOver(lane.id + (touchGpu(copies) ? " lane for GPU memory" : " lane"), error);
    return read(copies, error);
  }

  private boolean isFinal(Throwable error) {
    return error instanceof VoidReadException || deadline.passed() || !session.isOpen();
  }

  private void failedOver(String what, Throwable error) {
    String why = Futures.describe(error);
    scope.traffic().failedOver(what, why);
    if (scope.traffic().logged().allows("failed lanes and rails", what + why)) {
      LOG.warn("The {} to {} failed, so the read moves on: {}", what, session.name(), why);
    }
  }

  public TransportException voided(Throwable error) {
    return TransportException.of(
        TransportException.Reason.VOID, "a read from " + session.name() + " is void", error);
  }

  TransportException broken(Throwable error) {
    Throwable cause = Futures.cause(error);
    return cause instanceof TransportException known
            && known.reason() == TransportException.Reason.TIMEOUT
        ? known
        : new TransportException(
            TransportException.Reason.BROKEN,
            "cannot read from " + session.name() + ": " + Futures.describe(cause),
            cause);
  }

  public TransportException late(@Nullable Throwable cause) {
    return new TransportException(
        TransportException.Reason.TIMEOUT,
        "a read from %s did not end within %s (%s)"
            .formatted(session.name(), deadline, scope.tuning().settings().key(Parameters.TIMEOUT)),
        cause);
  }
}
