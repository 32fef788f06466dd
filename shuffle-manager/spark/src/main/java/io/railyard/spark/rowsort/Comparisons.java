package io.railyard.spark.rowsort;

import java.util.Comparator;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.util.collection.SortDataFormat;
import org.apache.spark.util.collection.Sorter;

/** Sorts a range of entries as Spark would: by its TimSort, with its comparator. */
final class Comparisons extends SortDataFormat<UnsafeRow, Index> {
  private final int fields;
  private final RowBuffer rows;
  private final Addresses addresses;
  private final Comparator<UnsafeRow> comparator;

  Comparisons(RowOrder order, RowBuffer rows, TaskContext context) {
    this.fields = order.fields();
    this.rows = rows;
    addresses = rows.addresses();
    Comparator<InternalRow> sparks = order.newComparator();
    comparator =
        (row, other) -> {
          context.killTaskIfInterrupted();
          return sparks.compare(row, other);
        };
  }

  void sort(int from, int to) {
    new Sorter<>(this).sort(rows.entries(), from, to, comparator);
  }

  @Override
  public UnsafeRow newKey() {
    return new UnsafeRow(fields);
  }

  @Override
  public UnsafeRow getKey(Index index, int at) {
    return getKey(index, at, newKey());
  }

  @Override
  public UnsafeRow getKey(Index index, int at, UnsafeRow view) {
    return addresses.point(view, index.get(at));
  }

  @Override
  public void swap(Index index, int at, int other) {
    long entry = index.get(at);
    index.set(at, index.get(other));
    index.set(other, entry);
  }

  @Override
  public void copyElement(Index source, int from, Index target, int to) {
    target.set(to, source.get(from));
  }

  @Override
  public void copyRange(Index source, int from, Index target, int to, int count) {
    source.copy(from, target, to, count);
  }

  /** TimSort uses one spare array at a time, of at most half the range. */
  @Override
  public Index allocate(int length) {
    return rows.scratch();
  }
}
