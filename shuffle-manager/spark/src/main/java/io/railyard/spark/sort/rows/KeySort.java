package io.railyard.spark.sort.rows;

import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Sorts a buffer's entries. It packs as many keys as fit into the bits that the row address leaves
 * free, each key as narrow as its values allow, and radix-sorts the entries. Each group of tied
 * entries is then sorted in the same way, starting from the first key that did not fit. That key's
 * range is narrower within the group, so it needs fewer bits. The sort is stable.
 */
final class KeySort {
  /**
   * The recursion depth at which Spark's comparator takes over. Each level reads every row of its
   * group, which is slow if a level separates only a few rows from the others.
   */
  private static final int MAX_LEVELS = 12;

  private final RowOrder order;
  private final TaskContext context;
  private final RowBuffer rows;
  private final int addressBits;
  private final KeyReader[] readers;
  private final Radix radix;
  private @Nullable ComparatorSort comparisons;

  private KeySort(RowOrder order, RowBuffer rows, TaskContext context) {
    this.order = order;
    this.context = context;
    this.rows = rows;
    addressBits = rows.addressBits();
    readers = order.keys().stream().map(key -> new KeyReader(key, rows)).toArray(KeyReader[]::new);
    radix = new Radix(rows.entries(), rows.scratch(), addressBits);
  }

  static void sort(RowOrder order, RowBuffer rows, TaskContext context) {
    if (rows.count() > 1) {
      new KeySort(order, rows, context).sort(0, rows.count(), 0, 0);
    }
  }

  /**
   * Sorts a range of entries whose key bits are clear, and whose rows are equal in all keys before
   * {@code first}.
   */
  private void sort(int from, int to, int first, int level) {
    if (first == readers.length || level == MAX_LEVELS) {
      comparisons = comparisons == null ? new ComparatorSort(order, rows, context) : comparisons;
      comparisons.sort(from, to);
      return;
    }
    int next = pack(from, to, first);
    radix.sort(from, to);
    if (next == readers.length && order.isExact()) {
      return;
    }
    EntryArray entries = rows.entries();
    long address = (1L << addressBits) - 1;
    for (int start = from, end; start < to; start = end) {
      long key = entries.get(start) & ~address;
      for (end = start; end < to && (entries.get(end) & ~address) == key; end++) {
        entries.set(end, entries.get(end) & address);
      }
      if (end - start > 1) {
        sort(start, end, next, level + 1);
      }
    }
  }

  /**
   * Packs keys into the entries, starting at key {@code first}. Returns the index of the first key
   * that did not fit completely.
   */
  private int pack(int from, int to, int first) {
    int room = Long.SIZE - 1 - addressBits;
    int key = first;
    // A key needs at least two free bits: one to mark nulls, and one of its value.
    for (; key < readers.length && room >= 2; key++) {
      context.killTaskIfInterrupted();
      KeyReader.ValueRange range = readers[key].read(from, to);
      long lastBit = range.hasNulls() ? 1L << (addressBits + --room) : 0;
      int taken = Math.min(range.bits(), room);
      room -= taken;
      if (taken > 0 || range.hasNulls()) {
        boolean nullsFirst = order.keys().get(key).nullsFirst();
        fill(
            from,
            to,
            range.least(),
            range.zeros() + range.bits() - taken,
            addressBits + room,
            nullsFirst ? 0 : lastBit,
            nullsFirst ? lastBit : 0);
      }
      if (taken < range.bits() || !range.exact()) {
        break;
      }
    }
    return key;
  }

  private void fill(
      int from, int to, long least, int dropped, int shift, long ofNull, long ofValue) {
    EntryArray entries = rows.entries();
    EntryArray numbers = rows.scratch();
    for (int at = from; at < to; at++) {
      long entry = entries.get(at);
      long bits = entry < 0 ? ofNull : ofValue | (((numbers.get(at) - least) >>> dropped) << shift);
      entries.set(at, (entry & Long.MAX_VALUE) | bits);
    }
  }
}
