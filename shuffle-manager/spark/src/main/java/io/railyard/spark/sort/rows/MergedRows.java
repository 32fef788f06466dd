package io.railyard.spark.sort.rows;

import static java.util.Objects.requireNonNull;

import io.railyard.spark.codec.RowIterator;
import io.railyard.spark.sort.rdd.LoserTree;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.Comparator;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Merges sorted runs into one iterator. Rows that tie keep the order of their runs.
 *
 * <p>Spark's sort leaves its rows in place, and some operators rely on that by keeping pointers to
 * the strings of earlier rows. So rows with variable-length values are read into buffers that are
 * never reused.
 */
final class MergedRows extends AbstractIterator<InternalRow> {
  private final RowIterator[] runs;
  private final @Nullable InternalRow[] heads;
  private final Comparator<InternalRow> comparator;
  private final LoserTree tournament;
  private int unfinished;
  private boolean started;

  private MergedRows(RowIterator[] runs, Comparator<InternalRow> comparator) {
    this.runs = runs;
    this.comparator = comparator;
    heads = new InternalRow[runs.length];
    unfinished = runs.length;
    for (int run = 0; run < runs.length; run++) {
      advance(run);
    }
    tournament = new LoserTree(runs.length, this::precedes);
  }

  static Iterator<InternalRow> of(Collection<SortedRun> runs, RowOrder order) {
    boolean reusesBuffers = !order.hasVariableLength();
    RowIterator[] rows =
        runs.stream()
            .map(run -> new RowIterator(run, order.fields(), MergedRows::unreadable, reusesBuffers))
            .toArray(RowIterator[]::new);
    return switch (rows.length) {
      case 0 -> scala.collection.Iterator$.MODULE$.empty();
      case 1 -> new OneRun(rows[0]);
      default -> new MergedRows(rows, order.newComparator());
    };
  }

  private static RuntimeException unreadable(IOException cause) {
    return new UncheckedIOException("a sort cannot read its rows: " + cause.getMessage(), cause);
  }

  private void advance(int run) {
    if (!runs[run].hasNext()) {
      heads[run] = null;
      unfinished--;
      return;
    }
    InternalRow row = (InternalRow) runs[run].next()._2();
    // A run reuses one row object, so store the reference only once and save the write barrier.
    if (heads[run] == null) {
      heads[run] = row;
    }
  }

  private boolean precedes(int run, int other) {
    if (heads[run] == null || heads[other] == null) {
      return heads[other] == null;
    }
    int sign = comparator.compare(heads[run], heads[other]);
    return sign < 0 || (sign == 0 && run < other);
  }

  @Override
  public boolean hasNext() {
    return unfinished > 1 || (unfinished == 1 && (!started || runs[tournament.winner()].hasNext()));
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    if (started) {
      advance(tournament.winner());
      tournament.replay();
    }
    started = true;
    return requireNonNull(heads[tournament.winner()]);
  }

  private static final class OneRun extends AbstractIterator<InternalRow> {
    private final RowIterator rows;

    OneRun(RowIterator rows) {
      this.rows = rows;
    }

    @Override
    public boolean hasNext() {
      return rows.hasNext();
    }

    @Override
    public InternalRow next() {
      return (InternalRow) rows.next()._2();
    }
  }
}
