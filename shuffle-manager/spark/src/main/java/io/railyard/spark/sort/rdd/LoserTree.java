package io.railyard.spark.sort.rdd;

/**
 * A tree of losers: it finds the best of some players again each time that the best one changes.
 */
public final class LoserTree {
  /** Decides a match between two players, who are numbered from 0. */
  public interface Referee {
    boolean beats(int player, int other);
  }

  private final Referee referee;

  /** Entry 0 is the winner. Player {@code p} is the leaf {@code p + losers.length}. */
  private final int[] losers;

  /** Plays every match. There is at least one player. */
  public LoserTree(int players, Referee referee) {
    this.referee = referee;
    losers = new int[players];
    losers[0] = play(1);
  }

  private int play(int node) {
    if (node >= losers.length) {
      return node - losers.length;
    }
    int left = play(2 * node);
    int right = play(2 * node + 1);
    boolean leftWins = referee.beats(left, right);
    losers[node] = leftWins ? right : left;
    return leftWins ? left : right;
  }

  public int winner() {
    return losers[0];
  }

  /** Plays the winner's matches again. */
  public void replay() {
    int winner = losers[0];
    for (int node = (winner + losers.length) / 2; node > 0; node /= 2) {
      int rival = losers[node];
      if (referee.beats(rival, winner)) {
        losers[node] = winner;
        winner = rival;
      }
    }
    losers[0] = winner;
  }
}
