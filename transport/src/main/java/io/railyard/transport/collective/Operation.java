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
 * One generation at one member. A parent's word of it may come before the member's own call.
 * Thread-safe.
 */
final class Operation {
  private final Tree tree;
  private final Neighbours neighbours;
  private final long generation;
  private final Map<Integer, IncomingValue> inflows = new HashMap<>();
  private final CompletableFuture<String> parentsCall = new CompletableFuture<>();
  private final CompletableFuture<byte[]> result = new CompletableFuture<>();

  Operation(Tree tree, Neighbours neighbours, long generation) {
    this.tree = tree;
    this.neighbours = neighbours;
    this.generation = generation;
    tree.neighbours().forEach(member -> inflows.put(member, new IncomingValue()));
  }

  /** This member's value, once its children have had theirs. */
  CompletableFuture<byte[]> result() {
    return result;
  }

  void parentCalled(String call) {
    parentsCall.complete(call);
  }

  IncomingValue from(int member) {
    return requireNonNull(inflows.get(member));
  }

  void run(OperationPlan plan) {
    List<Tree> children = tree.children();
    children.forEach(
        child ->
            watch(
                neighbours.ready(child.rank(), generation, plan.call(), result),
                from(child.rank()).flow().buffer()));
    List<ChunkedValue> below = children.stream().map(child -> from(child.rank()).flow()).toList();
    // A child sends nothing until its whole subtree has made the same call.
    ChunkedValue up =
        plan.up()
            .apply(below)
            .after(Futures.all(below.stream().map(ChunkedValue::buffer).toList()));
    ChunkedValue down = tree.isTop() ? up : from(tree.parent()).flow();
    if (!tree.isTop()) {
      CompletableFuture<?> matched =
          parentsCall.thenCompose(theirs -> compare(plan.call(), theirs));
      watch(
          matched.thenCompose(same -> neighbours.push(tree.parent(), generation, up, result)),
          down.whole());
    }
    ChunkedValue value = plan.value().apply(up, down);
    List<CompletableFuture<?>> passedOn = new ArrayList<>();
    for (Tree child : children) {
      // This member's own result stands even if a child, which has done its part, cannot have it.
      passedOn.add(
          neighbours
              .push(child.rank(), generation, plan.down().apply(child, value), result)
              .thenApply(done -> true)
              .exceptionally(
                  error -> {
                    var unused = neighbours.abort(child.rank(), generation, blame(error));
                    return false;
                  }));
    }
    Futures.when(
        value.whole().thenCompose(bytes -> Futures.all(passedOn).thenApply(done -> bytes)),
        result::complete,
        error -> fail(blame(error), error));
  }

  private CompletableFuture<Boolean> compare(String own, String theirs) {
    return own.equals(theirs)
        ? completedFuture(true)
        : failedFuture(
            new IOException(
                "the calls do not match: it called %s, and member %d called %s"
                    .formatted(own, tree.parent(), theirs)));
  }

  /** A neighbour may leave before its acknowledgement has, so its next message is proof enough. */
  private void watch(CompletableFuture<?> sent, CompletableFuture<?> proof) {
    Futures.when(
        sent,
        done -> {},
        error -> {
          if (!proof.isDone()) {
            fail(blame(error), error);
          }
        });
  }

  void expire(Duration timeout) {
    List<String> silent =
        tree.children().stream()
            .map(Tree::rank)
            .filter(child -> !from(child).flow().buffer().isDone())
            .map(neighbours::name)
            .toList();
    String awaited =
        !silent.isEmpty()
            ? String.join(", ", silent) + " or those below"
            : tree.isTop() ? "the values" : neighbours.name(tree.parent()) + " or those beyond";
    fail(blame(new IOException("it waited " + timeout.toMillis() + " ms for " + awaited)), null);
  }

  private String blame(Throwable error) {
    return "operation %d failed at member %d: %s"
        .formatted(generation, tree.rank(), Futures.describe(error));
  }

  void fail(String why, @Nullable Throwable cause) {
    result.completeExceptionally(new IOException(why, cause));
  }
}
