package io.railyard.spark.sort.rdd;

/**
 * A loser tree (tournament tree) for a k-way merge. It tracks the winner, which is the input whose
 * current element comes first.
 */
public final class LoserTree {
  /** Compares the current elements of two inputs, which are numbered from 0. */
  public interface Ordering {
    boolean precedes(int input, int other);
  }

  private final Ordering ordering;

  /**
   * Entry 0 is the winner, and every other entry is the loser at that inner node. Input {@code i}
   * is the leaf {@code i + losers.length}.
   */
  private final int[] losers;

  /** Builds the tree. There must be at least one input. */
  public LoserTree(int inputs, Ordering ordering) {
    this.ordering = ordering;
    losers = new int[inputs];
    losers[0] = build(1);
  }

  private int build(int node) {
    if (node >= losers.length) {
      return node - losers.length;
    }
    int left = build(2 * node);
    int right = build(2 * node + 1);
    boolean leftWins = ordering.precedes(left, right);
    losers[node] = leftWins ? right : left;
    return leftWins ? left : right;
  }

  public int winner() {
    return losers[0];
  }

  /** Finds the new winner after the previous winner's current element has changed. */
  public void replay() {
    int winner = losers[0];
    for (int node = (winner + losers.length) / 2; node > 0; node /= 2) {
      int rival = losers[node];
      if (ordering.precedes(rival, winner)) {
        losers[node] = winner;
        winner = rival;
      }
    }
    losers[0] = winner;
  }
}
