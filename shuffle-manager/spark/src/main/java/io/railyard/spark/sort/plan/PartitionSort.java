package io.railyard.spark.sort.plan;

import io.railyard.spark.sort.rows.RowSorter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * The sort of one partition. It accepts rows until it is first read, and frees its sorter after the
 * last row. Generated code calls it only as a {@code Consumer} and an {@code Iterator}, because
 * that code's class loader may have another copy of this class, or none.
 */
final class PartitionSort extends AbstractIterator<InternalRow> implements Consumer<InternalRow> {
  private final RowSorter sorter;
  private final Runnable onSorted;
  private @Nullable Iterator<InternalRow> sorted;
  private boolean ended;

  PartitionSort(RowSorter sorter, Runnable onSorted) {
    this.sorter = sorter;
    this.onSorted = onSorted;
  }

  @Override
  public void accept(InternalRow row) {
    sorter.insert((UnsafeRow) row);
  }

  /** Returns the sorted rows. The first call ends the input and sorts it. */
  Iterator<InternalRow> sorted() {
    if (sorted == null) {
      sorted = sorter.sort();
      onSorted.run();
    }
    return sorted;
  }

  /**
   * Frees the sorter, and drops any unread rows. A finished merge join still calls {@code hasNext}
   * on its inputs, so afterwards {@code hasNext} returns false, while {@code next} throws.
   */
  void end() {
    ended = true;
    sorter.close();
  }

  /**
   * Spills the unread rows to disk. If the rows are not sorted yet, it does nothing and returns
   * false.
   */
  boolean spillRemaining() {
    if (sorted == null) {
      return false;
    }
    try {
      sorter.spill();
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException("a sort cannot spill: " + e.getMessage(), e);
    }
  }

  boolean hasEnded() {
    return ended;
  }

  @Override
  public boolean hasNext() {
    if (!ended && !sorted().hasNext()) {
      end();
    }
    return !ended;
  }

  @Override
  public InternalRow next() {
    return sorted().next();
  }
}
