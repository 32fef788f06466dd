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
 * Numbers one member's operations, hands each its messages, and spreads the first failure.
 * Thread-safe.
 */
final class Member {
  private static final Payload TAKEN = Payload.of(ChunkedValue.NOTHING);

  private final Tree tree;
  private final Set<Integer> wired;
  private final Neighbours neighbours;
  private final Duration timeout;
  private final NavigableMap<Long, Operation> open = new TreeMap<>();
  private long next;
  private long firstFailed = Long.MAX_VALUE;
  private String failure = "";
  private CompletableFuture<?> telling = completedFuture(true);

  Member(Tree tree, Neighbours neighbours, Duration timeout) {
    this.tree = tree;
    this.wired = Set.copyOf(tree.neighbours());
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
    // Before the caller hears, so that its next call finds the set as this operation left it.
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

  /** Null if that generation is over here. */
  private synchronized @Nullable Operation operation(long generation) {
    return generation >= firstFailed
        ? null
        : generation < next
            ? open.get(generation)
            : open.computeIfAbsent(
                generation, unused -> new Operation(tree, neighbours, generation));
  }

  CompletableFuture<Payload> handle(Message message) throws IOException {
    CollectiveHeader note = CollectiveHeader.decode(message.header());
    if (note.kind() == CollectiveHeader.Kind.ABORT) {
      fail(note.generation(), note.text());
      return completedFuture(TAKEN);
    }
    if (!wired.contains(note.from())) {
      throw new IOException(
          "member %d is no neighbour of member %d in %s".formatted(note.from(), tree.rank(), tree));
    }
    Operation operation = operation(note.generation());
    if (operation == null) {
      throw new IOException(whyOver(note.generation()));
    }
    if (note.kind() == CollectiveHeader.Kind.READY) {
      operation.parentCalled(note.text());
      return completedFuture(TAKEN);
    }
    return operation.from(note.from()).take(note, message).thenApply(done -> TAKEN);
  }

  private synchronized String whyOver(long generation) {
    return generation >= firstFailed ? failure : "operation " + generation + " is over there";
  }

  /** Fails a generation and all later ones, here and at the neighbours. */
  private void fail(long generation, String why) {
    List<Operation> failed;
    CompletableFuture<Boolean> told = new CompletableFuture<>();
    synchronized (this) {
      if (generation >= firstFailed) {
        return;
      }
      firstFailed = generation;
      failure = why;
      failed = List.copyOf(open.tailMap(generation).values());
      open.tailMap(generation).clear();
      telling = told;
    }
    Futures.always(
        Futures.all(
            wired.stream().map(member -> neighbours.abort(member, generation, why)).toList()),
        () -> told.complete(true));
    failed.forEach(operation -> operation.fail(why, null));
  }

  /**
   * Fails what is unfinished, and whatever the others call later. Ends when the neighbours have
   * heard.
   */
  CompletableFuture<?> leave() {
    long first;
    synchronized (this) {
      first = open.isEmpty() ? next : Math.min(next, open.firstKey());
    }
    fail(first, "member " + tree.rank() + " has left the set");
    synchronized (this) {
      return telling;
    }
  }
}
