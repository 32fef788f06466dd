package io.railyard.transport.collective;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The state of one collective operation at one member. Operations are numbered by generation. The
 * parent's READY message may create this object before the member makes its own call. Thread-safe.
 */
final class Operation {
  private final Tree tree;
  private final Neighbours neighbours;
  private final long generation;
  private final Map<Integer, IncomingValue> incoming = new HashMap<>();
  private final CompletableFuture<String> parentsCall = new CompletableFuture<>();
  private final CompletableFuture<byte[]> result = new CompletableFuture<>();

  Operation(Tree tree, Neighbours neighbours, long generation) {
    this.tree = tree;
    this.neighbours = neighbours;
    this.generation = generation;
    tree.neighbours().forEach(member -> incoming.put(member, new IncomingValue()));
  }

  /** Completes with this member's result, after the sends to its children have ended. */
  CompletableFuture<byte[]> result() {
    return result;
  }

  void parentCalled(String call) {
    parentsCall.complete(call);
  }

  IncomingValue from(int member) {
    return requireNonNull(incoming.get(member));
  }

  void run(OperationPlan plan) {
    List<Tree> children = tree.children();
    children.forEach(
        child ->
            failIfUndelivered(
                neighbours.sendReady(child.rank(), generation, plan.call(), result),
                from(child.rank()).value().buffer()));
    List<ChunkedValue> below = children.stream().map(child -> from(child.rank()).value()).toList();
    // A child sends nothing until its whole subtree has made the same call.
    ChunkedValue up =
        plan.up()
            .apply(below)
            .after(Futures.all(below.stream().map(ChunkedValue::buffer).toList()));
    ChunkedValue down = tree.isTop() ? up : from(tree.parent()).value();
    if (!tree.isTop()) {
      CompletableFuture<?> matched =
          parentsCall.thenCompose(theirs -> compare(plan.call(), theirs));
      failIfUndelivered(
          matched.thenCompose(same -> neighbours.push(tree.parent(), generation, up, result)),
          down.whole());
    }
    ChunkedValue value = plan.value().apply(up, down);
    List<CompletableFuture<?>> passedOn = new ArrayList<>();
    for (Tree child : children) {
      // A failed send to a child does not fail this member, because the child's contribution has
      // already arrived.
      passedOn.add(
          neighbours
              .push(child.rank(), generation, plan.down().apply(child, value), result)
              .thenApply(done -> true)
              .exceptionally(
                  error -> {
                    var unused = neighbours.abort(child.rank(), generation, failureMessage(error));
                    return false;
                  }));
    }
    Futures.when(
        value.whole().thenCompose(bytes -> Futures.all(passedOn).thenApply(done -> bytes)),
        result::complete,
        error -> fail(failureMessage(error), error));
  }

  private CompletableFuture<Boolean> compare(String own, String theirs) {
    return own.equals(theirs)
        ? completedFuture(true)
        : failedFuture(
            new IOException(
                "the calls do not match: it called %s, and member %d called %s"
                    .formatted(own, tree.parent(), theirs)));
  }

  /**
   * Fails the operation if a send fails, unless the neighbour's next message has arrived. That
   * message proves delivery: a neighbour may shut down before its acknowledgement is sent.
   */
  private void failIfUndelivered(CompletableFuture<?> sent, CompletableFuture<?> nextMessage) {
    Futures.when(
        sent,
        done -> {},
        error -> {
          if (!nextMessage.isDone()) {
            fail(failureMessage(error), error);
          }
        });
  }

  void expire(Duration timeout) {
    List<String> awaitedChildren =
        tree.children().stream()
            .map(Tree::rank)
            .filter(child -> !from(child).value().buffer().isDone())
            .map(neighbours::name)
            .toList();
    String awaited =
        !awaitedChildren.isEmpty()
            ? String.join(", ", awaitedChildren) + " or those below"
            : tree.isTop() ? "the values" : neighbours.name(tree.parent()) + " or those beyond";
    fail(
        failureMessage(new IOException("it waited " + timeout.toMillis() + " ms for " + awaited)),
        null);
  }

  private String failureMessage(Throwable error) {
    return "operation %d failed at member %d: %s"
        .formatted(generation, tree.rank(), Futures.describe(error));
  }

  void fail(String why, @Nullable Throwable cause) {
    result.completeExceptionally(new IOException(why, cause));
  }
}
