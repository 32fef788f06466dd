package io.railyard.transport.collective;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * One member's place in a binomial tree of any arity. With ranks written in base {@code arity}, a
 * rank's parent is the rank with its lowest non-zero digit cleared, so every subtree is a run of
 * consecutive ranks.
 */
record Tree(int size, int arity, int rank) {
  static final int MAX_ARITY = 64;

  Tree {
    if (arity < 2 || arity > MAX_ARITY) {
      throw new IllegalArgumentException(
          "the arity must be from 2 to " + MAX_ARITY + ", not " + arity);
    }
    checkRank("rank", rank, size);
  }

  static void checkRank(String what, int rank, int size) {
    if (rank < 0 || rank >= size) {
      throw new IllegalArgumentException(
          "%s %d is not one of %d members".formatted(what, rank, size));
    }
  }

  boolean isTop() {
    return rank == 0;
  }

  /** The parent's rank. Do not call this for member 0, which has no parent. */
  int parent() {
    return (int) (rank - rank % (span() * arity));
  }

  /** In the order of their ranks. */
  List<Tree> children() {
    List<Tree> children = new ArrayList<>();
    for (long place = 1; place < span(); place *= arity) {
      for (long child = rank + place;
          child < Math.min(size, rank + place * arity);
          child += place) {
        children.add(new Tree(size, arity, (int) child));
      }
    }
    return children;
  }

  List<Integer> neighbours() {
    return Stream.concat(
            isTop() ? Stream.empty() : Stream.of(parent()), children().stream().map(Tree::rank))
        .toList();
  }

  /** The rank after this subtree's last. */
  int end() {
    return (int) Math.min(size, rank + span());
  }

  boolean contains(int member) {
    return member >= rank && member < end();
  }

  private long span() {
    long span = 1;
    while (span < size && rank % (span * arity) == 0) {
      span *= arity;
    }
    return span;
  }
}
