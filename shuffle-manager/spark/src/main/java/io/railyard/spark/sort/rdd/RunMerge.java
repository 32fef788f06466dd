package io.railyard.spark.sort.rdd;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.PrimitiveIterator;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Merges adjacent sorted runs, and returns the positions of their records in sorted order. Only the
 * next record of each run is compared. Equal keys keep the order of their runs.
 */
final class RunMerge<K> implements PrimitiveIterator.OfInt {
  private final int size;
  private final int runLength;
  private final IntFunction<K> keyAt;
  private final Comparator<K> order;
  private final int[] positions;
  private final boolean[] ended;
  private final List<@Nullable K> keys;
  private final LoserTree tournament;

  /** {@code size} must be at least 1. The last run may be shorter than {@code runLength}. */
  RunMerge(int size, int runLength, IntFunction<K> keyAt, Comparator<K> order) {
    this.size = size;
    this.runLength = runLength;
    this.keyAt = keyAt;
    this.order = order;
    int runs = (size - 1) / runLength + 1;
    positions = IntStream.range(0, runs).map(run -> run * runLength).toArray();
    ended = new boolean[runs];
    keys = new ArrayList<>(Collections.nCopies(runs, null));
    IntStream.range(0, runs).forEach(this::load);
    tournament = new LoserTree(runs, this::precedes);
  }

  private void load(int run) {
    ended[run] = positions[run] == Math.min(size, (run + 1) * runLength);
    keys.set(run, ended[run] ? null : keyAt.apply(positions[run]));
  }

  private boolean precedes(int run, int other) {
    if (ended[run] || ended[other]) {
      return ended[other];
    }
    int sign = order.compare(keys.get(run), keys.get(other));
    return sign < 0 || (sign == 0 && run < other);
  }

  @Override
  public boolean hasNext() {
    return !ended[tournament.winner()];
  }

  @Override
  public int nextInt() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    int winner = tournament.winner();
    int position = positions[winner]++;
    load(winner);
    tournament.replay();
    return position;
  }
}
