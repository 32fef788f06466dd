package io.railyard.spark.sort.rows;

import java.util.Comparator;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.util.collection.SortDataFormat;
import org.apache.spark.util.collection.Sorter;

/** Sorts a range of entries as Spark would: by its TimSort, with its comparator. */
final class ComparatorSort extends SortDataFormat<UnsafeRow, EntryArray> {
  private final int fields;
  private final RowBuffer rows;
  private final RowAddresses addresses;
  private final Comparator<UnsafeRow> comparator;

  ComparatorSort(RowOrder order, RowBuffer rows, TaskContext context) {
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
  public UnsafeRow getKey(EntryArray index, int at) {
    return getKey(index, at, newKey());
  }

  @Override
  public UnsafeRow getKey(EntryArray index, int at, UnsafeRow view) {
    return addresses.point(view, index.get(at));
  }

  @Override
  public void swap(EntryArray index, int at, int other) {
    long entry = index.get(at);
    index.set(at, index.get(other));
    index.set(other, entry);
  }

  @Override
  public void copyElement(EntryArray source, int from, EntryArray target, int to) {
    target.set(to, source.get(from));
  }

  @Override
  public void copyRange(EntryArray source, int from, EntryArray target, int to, int count) {
    source.copy(from, target, to, count);
  }

  /**
   * Returns the buffer's scratch array. That is enough, since TimSort uses one temporary array at a
   * time, of at most half the range.
   */
  @Override
  public EntryArray allocate(int length) {
    return rows.scratch();
  }
}
