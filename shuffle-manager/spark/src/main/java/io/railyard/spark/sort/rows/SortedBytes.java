package io.railyard.spark.sort.rows;

import io.railyard.transport.util.BulkInputStream;
import java.util.Objects;
import org.apache.spark.unsafe.Platform;

/**
 * Streams a buffer's rows in the order of its entries, as Spark's serializer would write them. The
 * rows are copied out, so that no caller points into a page that a spill may free.
 */
final class SortedBytes extends BulkInputStream {
  /** How many rows are prefetched together, so that their cache misses overlap. */
  private static final int PREFETCH_ROWS = 64;

  private static final int TWO_CACHE_LINES = 128;

  private final RowBuffer rows;
  private int next;
  private int prefetched;

  /** How many bytes of the next row have been read, counting its length prefix. */
  private int done;

  /** Keeps the JIT compiler from removing the loads in {@link #prefetch}. */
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

  /** Returns a new stream of the unread bytes. Reading it does not advance this stream. */
  SortedBytes remaining() {
    SortedBytes remaining = new SortedBytes(rows);
    remaining.next = next;
    remaining.prefetched = prefetched;
    remaining.done = done;
    return remaining;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, target.length);
    EntryArray entries = rows.entries();
    RowAddresses addresses = rows.addresses();
    int filled = 0;
    while (filled < length && !hasEnded()) {
      if (next == prefetched) {
        prefetch();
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
   * Java has no prefetch instruction, so this loads three bytes of each upcoming row. The loads are
   * independent of each other, and stay within the length of the shortest row.
   */
  private void prefetch() {
    EntryArray entries = rows.entries();
    RowAddresses addresses = rows.addresses();
    int end = Math.min(rows.count(), next + PREFETCH_ROWS);
    int span = Math.min(RowBuffer.PREFIX + rows.shortest() - 1, TWO_CACHE_LINES);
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
    prefetched = end;
  }
}
