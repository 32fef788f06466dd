package io.railyard.transport.collective;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Numbers one member's operations, routes each message to its operation, and reports the first
 * failure to the neighbours. Thread-safe.
 */
final class Member {
  private static final Payload ACK = Payload.of(ChunkedValue.EMPTY);

  private final Tree tree;
  private final Set<Integer> neighbourRanks;
  private final Neighbours neighbours;
  private final Duration timeout;
  private final NavigableMap<Long, Operation> open = new TreeMap<>();
  private long next;
  private long firstFailed = Long.MAX_VALUE;
  private String failure = "";
  private CompletableFuture<?> abortsSent = completedFuture(true);

  Member(Tree tree, Neighbours neighbours, Duration timeout) {
    this.tree = tree;
    this.neighbourRanks = Set.copyOf(tree.neighbours());
    this.neighbours = neighbours;
    this.timeout = timeout;
  }

  CompletableFuture<byte[]> start(OperationPlan plan) {
    long generation;
    Operation operation;
    synchronized (this) {
      operation = operation(next);
      generation = next++;
      if (operation == null) {
        return failedFuture(new IOException(failure));
      }
    }
    CompletableFuture<Boolean> timer =
        new CompletableFuture<Boolean>().completeOnTimeout(true, timeout.toNanos(), NANOSECONDS);
    Futures.when(timer, late -> operation.expire(timeout), cancelled -> {});
    operation.run(plan);
    // Update the state before the caller sees the result, so that its next call sees any failure of
    // this one.
    return operation
        .result()
        .whenComplete(
            (value, error) -> {
              timer.cancel(false);
              forget(generation);
              if (error != null) {
                fail(generation, Futures.describe(error));
              }
            });
  }

  private synchronized void forget(long generation) {
    open.remove(generation);
  }

  /**
   * Finds or creates a generation's operation. Returns null if it has ended or failed at this
   * member.
   */
  private synchronized @Nullable Operation operation(long generation) {
    return generation >= firstFailed
        ? null
        : generation < next
            ? open.get(generation)
            : open.computeIfAbsent(
                generation, unused -> new Operation(tree, neighbours, generation));
  }

  CompletableFuture<Payload> handle(Message message) throws IOException {
    CollectiveHeader header = CollectiveHeader.decode(message.header());
    if (header.kind() == CollectiveHeader.Kind.ABORT) {
      fail(header.generation(), header.text());
      return completedFuture(ACK);
    }
    if (!neighbourRanks.contains(header.from())) {
      throw new IOException(
          "member %d is no neighbour of member %d in %s"
              .formatted(header.from(), tree.rank(), tree));
    }
    Operation operation = operation(header.generation());
    if (operation == null) {
      throw new IOException(whyOver(header.generation()));
    }
    if (header.kind() == CollectiveHeader.Kind.READY) {
      operation.parentCalled(header.text());
      return completedFuture(ACK);
    }
    return operation.from(header.from()).receive(header, message).thenApply(done -> ACK);
  }

  private synchronized String whyOver(long generation) {
    return generation >= firstFailed ? failure : "operation " + generation + " is over there";
  }

  /** Fails a generation and all later ones, here and at the neighbours. */
  private void fail(long generation, String why) {
    List<Operation> failed;
    CompletableFuture<Boolean> sent = new CompletableFuture<>();
    synchronized (this) {
      if (generation >= firstFailed) {
        return;
      }
      firstFailed = generation;
      failure = why;
      failed = List.copyOf(open.tailMap(generation).values());
      open.tailMap(generation).clear();
      abortsSent = sent;
    }
    Futures.always(
        Futures.all(
            neighbourRanks.stream()
                .map(member -> neighbours.abort(member, generation, why))
                .toList()),
        () -> sent.complete(true));
    failed.forEach(operation -> operation.fail(why, null));
  }

  /**
   * Fails the unfinished operations, and all that other members call later. The future completes
   * once each neighbour has been told or has proved unreachable.
   */
  CompletableFuture<?> leave() {
    long first;
    synchronized (this) {
      first = open.isEmpty() ? next : Math.min(next, open.firstKey());
    }
    fail(first, "member " + tree.rank() + " has left the set");
    synchronized (this) {
      return abortsSent;
    }
  }
}
