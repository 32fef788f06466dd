package io.railyard.spark.sort.rows;

import io.railyard.transport.util.BulkInputStream;
import java.util.Objects;
import org.apache.spark.unsafe.Platform;

/**
 * A buffer's rows in the order of its entries, as Spark's serializer would write them. They are
 * copied out, so that nothing outside ever points into a page that a spill may free.
 */
final class SortedBytes extends BulkInputStream {
  /** Rows that are brought into the cache together, so that their misses overlap. */
  private static final int AHEAD = 64;

  private static final int TWO_LINES = 128;

  private final RowBuffer rows;
  private int next;
  private int fetched;

  /** The bytes of the next row that have been read, with its length. */
  private int done;

  /** Keeps the compiler from dropping the loads of {@link #fetch}. */
  @SuppressWarnings("UnusedVariable")
  private int sink;

  SortedBytes(RowBuffer rows) {
    this.rows = rows;
  }

  RowBuffer rows() {
    return rows;
  }

  boolean hasEnded() {
    return next == rows.count();
  }

  /** What is still to be read, as a stream that leaves this one where it is. */
  SortedBytes rest() {
    SortedBytes rest = new SortedBytes(rows);
    rest.next = next;
    rest.fetched = fetched;
    rest.done = done;
    return rest;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, target.length);
    EntryArray entries = rows.entries();
    RowAddresses addresses = rows.addresses();
    int filled = 0;
    while (filled < length && !hasEnded()) {
      if (next == fetched) {
        fetch();
      }
      long entry = entries.get(next);
      Object base = addresses.base(entry);
      long row = addresses.offset(entry);
      int left = RowBuffer.PREFIX + RowAddresses.length(base, row) - done;
      int step = Math.min(left, length - filled);
      long to = (long) Platform.BYTE_ARRAY_OFFSET + offset + filled;
      Platform.copyMemory(base, row - RowBuffer.PREFIX + done, target, to, step);
      filled += step;
      if (step == left) {
        next++;
        done = 0;
      } else {
        done += step;
      }
    }
    return filled == 0 && length > 0 ? -1 : filled;
  }

  /**
   * Java has no instruction to prefetch, so this loads three bytes of each row. None depends on
   * another, and all lie within the shortest row's length.
   */
  private void fetch() {
    EntryArray entries = rows.entries();
    RowAddresses addresses = rows.addresses();
    int end = Math.min(rows.count(), next + AHEAD);
    int span = Math.min(RowBuffer.PREFIX + rows.shortest() - 1, TWO_LINES);
    int sum = 0;
    for (int at = next; at < end; at++) {
      long entry = entries.get(at);
      Object base = addresses.base(entry);
      long start = addresses.offset(entry) - RowBuffer.PREFIX;
      sum += Platform.getByte(base, start);
      sum += Platform.getByte(base, start + span / 2);
      sum += Platform.getByte(base, start + span);
    }
    sink = sum;
    fetched = end;
  }
}
