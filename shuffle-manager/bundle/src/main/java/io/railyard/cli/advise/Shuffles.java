package io.railyard.cli.advise;

import io.railyard.cli.advise.TaskTotals.Metric;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Queue;

/** An application's costliest shuffles, in bounded space. Not thread-safe. */
final class Shuffles {
  static final int SHOWN = 5;

  /** Past this, the one that was used longest ago is taken to be finished. */
  private static final int OPEN = 10_000;

  /** Bounds the bit set, so that a corrupt partition number cannot exhaust the heap. */
  private static final int MAX_MAPS = 1 << 24;

  private static final Comparator<Shuffle> BY_COST = Comparator.comparingDouble(Shuffle::cost);

  /** A shuffle's task time is its map stage's, plus its share of each stage that reads it. */
  static final class Shuffle {
    final int stage;
    final String name;
    final TaskTotals totals = new TaskTotals();
    private final BitSet written = new BitSet();
    private final long lossesBefore;

    private Shuffle(StageAttempt maps, long lossesBefore) {
      stage = maps.id;
      name = maps.name;
      this.lossesBefore = lossesBefore;
    }

    private double cost() {
      return totals.get(Metric.WRITE_MILLIS)
          + totals.get(Metric.FETCH_MILLIS)
          + totals.get(Metric.SORT_MILLIS)
          + totals.get(Metric.RERUN_MILLIS);
    }
  }

  private final Map<Integer, Shuffle> open = new LinkedHashMap<>(16, 0.75f, true);
  private final Queue<Shuffle> costliest = new PriorityQueue<>(BY_COST);
  private long losses;

  /** An executor has gone, or a fetch has failed. */
  void recordLoss() {
    losses++;
  }

  /**
   * Records a successful map task, and returns whether it is a rerun after a lost executor or a
   * failed fetch. A repeat without such a loss belongs to a second shuffle of the same RDD.
   */
  boolean ranAgain(StageAttempt maps, int partition) {
    Shuffle shuffle = open.computeIfAbsent(maps.outputRdd, rdd -> new Shuffle(maps, losses));
    if (open.size() > OPEN) {
      Iterator<Shuffle> oldest = open.values().iterator();
      finish(oldest.next());
      oldest.remove();
    }
    if (partition < 0 || partition >= MAX_MAPS) {
      return false;
    }
    boolean again = shuffle.written.get(partition) && losses > shuffle.lossesBefore;
    shuffle.written.set(partition);
    return again;
  }

  /** A stage that reads several shuffles is divided among them by their sizes. */
  void add(StageAttempt stage) {
    Shuffle own = open.get(stage.outputRdd);
    if (own != null && stage.totals.get(Metric.BYTES_WRITTEN) > 0) {
      own.totals.add(stage.totals, TaskTotals.WRITE_METRICS, 1);
      own.totals.add(Metric.TASK_MILLIS, stage.totals.get(Metric.TASK_MILLIS));
    }
    List<Shuffle> read = stage.inputRdds.stream().map(open::get).filter(Objects::nonNull).toList();
    double bytes = read.stream().mapToDouble(each -> each.totals.get(Metric.BYTES_WRITTEN)).sum();
    if (bytes > 0 && stage.totals.get(Metric.BLOCKS) > 0) {
      for (Shuffle shuffle : read) {
        double share = shuffle.totals.get(Metric.BYTES_WRITTEN) / bytes;
        shuffle.totals.add(stage.totals, TaskTotals.READ_METRICS, share);
        shuffle.totals.add(Metric.TASK_MILLIS, stage.totals.get(Metric.TASK_MILLIS) * share);
      }
    }
  }

  private void finish(Shuffle shuffle) {
    if (shuffle.totals.get(Metric.BYTES_WRITTEN) > 0) {
      costliest.add(shuffle);
      if (costliest.size() > SHOWN) {
        costliest.remove();
      }
    }
  }

  /** Call it once, at the end. */
  List<Shuffle> costliest() {
    open.values().forEach(this::finish);
    open.clear();
    return costliest.stream().sorted(BY_COST.reversed()).toList();
  }
}
