package io.railyard.transport.collective;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What one member does in one operation.
 *
 * @param call a description of the call, which must be equal on all members
 * @param up makes what goes to the parent from the children's values, which are in the order of
 *     their ranks
 * @param value makes this member's value from what went up and what came down; at member 0 the two
 *     are the same
 * @param down makes what goes to a child from this member's value
 */
record OperationPlan(
    String call,
    Function<List<ChunkedValue>, ChunkedValue> up,
    BinaryOperator<ChunkedValue> value,
    BiFunction<Tree, ChunkedValue, ChunkedValue> down) {
  /** Passed in place of a root's rank, to give every member the result. */
  static final int ALL = -1;

  /**
   * A plan that combines all members' values with {@code up}, and delivers the result to the root
   * or to {@link #ALL}. Members that are not on the path to the root get an empty value.
   */
  static OperationPlan collect(
      String call, int root, Function<List<ChunkedValue>, ChunkedValue> up) {
    return new OperationPlan(
        call + (root == ALL ? "" : " to member " + root),
        up,
        (sent, received) -> received,
        (child, value) -> root == ALL || child.contains(root) ? value : value.completionSignal());
  }

  /**
   * A plan that delivers the root's value to all members; {@code share} selects each child's part.
   * Members on the path from the root to member 0 keep the value as it goes up, so it is not sent
   * to them again.
   */
  static OperationPlan distribute(
      String call,
      Tree tree,
      int root,
      byte[] own,
      BiFunction<Tree, ChunkedValue, ChunkedValue> share) {
    List<Tree> below = tree.children();
    int holder =
        IntStream.range(0, below.size())
            .filter(i -> below.get(i).contains(root))
            .findAny()
            .orElse(-1);
    return new OperationPlan(
        call + " from member " + root,
        children ->
            holder >= 0
                ? children.get(holder)
                : ChunkedValue.of(tree.rank() == root ? own : ChunkedValue.EMPTY),
        (sent, received) -> tree.contains(root) ? sent.after(received.buffer()) : received,
        (child, value) ->
            child.contains(root) ? value.completionSignal() : share.apply(child, value));
  }

  /** Combines whole values, this member's first. */
  static Function<List<ChunkedValue>, ChunkedValue> folding(
      byte[] own, Function<List<byte[]>, byte[]> fold, Executor work) {
    return children ->
        ChunkedValue.of(
            ChunkedValue.allWhole(children)
                .thenApplyAsync(
                    values -> fold.apply(Stream.concat(Stream.of(own), values.stream()).toList()),
                    work));
  }

  /** Combines each chunk into {@code own} as soon as all children have sent it. */
  static Function<List<ChunkedValue>, ChunkedValue> elementwise(
      byte[] own, BiConsumer<ByteBuffer, ByteBuffer> combine, Executor work) {
    return children -> {
      if (children.isEmpty()) {
        return ChunkedValue.of(own);
      }
      List<CompletableFuture<?>> chunks = new ArrayList<>();
      // Combine the chunks in sequence, so that a long array uses one thread at a time and is
      // always summed in the same order.
      CompletableFuture<?> last = completedFuture(true);
      for (int i = 0; i < ChunkedValue.chunks(own.length); i++) {
        int index = i;
        for (ChunkedValue child : children) {
          last =
              last.runAfterBothAsync(
                  child.chunk().apply(index),
                  () ->
                      combine.accept(
                          ChunkedValue.part(own, index),
                          ChunkedValue.part(child.buffer().join(), index)),
                  work);
        }
        chunks.add(last);
      }
      return new ChunkedValue(completedFuture(own), chunks::get);
    };
  }
}
