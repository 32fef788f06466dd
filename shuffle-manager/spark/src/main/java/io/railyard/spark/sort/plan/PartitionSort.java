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
 * The sort of one partition. It takes rows until it is first read, and frees its sorter after the
 * last row. Generated code calls it only through its two interfaces, because the class loader of
 * that code may have another copy of this class, or none.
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

  /** Ends the input, if it has not ended. */
  Iterator<InternalRow> sorted() {
    if (sorted == null) {
      sorted = sorter.sort();
      onSorted.run();
    }
    return sorted;
  }

  /**
   * Frees the sorter, and drops any rows that are left. A merge join that has ended still asks its
   * inputs whether they have a next row, so that is no error afterwards, but taking a row is.
   */
  void end() {
    ended = true;
    sorter.close();
  }

  /** Moves the rows that are left to disk. Returns false, having done nothing, before the sort. */
  boolean spillRest() {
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
