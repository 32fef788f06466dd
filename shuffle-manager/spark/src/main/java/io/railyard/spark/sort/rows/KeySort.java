package io.railyard.spark.sort.rows;

import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Sorts a buffer's entries. It fills their spare bits with keys, each as narrow as its values
 * allow, and radix-sorts them. Each group that ties is then sorted the same way from the first key
 * that did not fit, whose values are closer together inside the group. Rows that tie in all keys
 * keep their order.
 */
final class KeySort {
  /**
   * Each level reads every row of its group, so keys that only peel off a few rows are compared.
   */
  private static final int LEVELS = 12;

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

  /** The entries have no key bits, and their rows tie in the keys before {@code first}. */
  private void sort(int from, int to, int first, int level) {
    if (first == readers.length || level == LEVELS) {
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

  /** Returns the first key that the entries do not hold whole. */
  private int pack(int from, int to, int first) {
    int room = Long.SIZE - 1 - addressBits;
    int key = first;
    // A key may need a bit for its nulls before its first bit of a value.
    for (; key < readers.length && room >= 2; key++) {
      context.killTaskIfInterrupted();
      KeyReader.Spread spread = readers[key].read(from, to);
      long lastBit = spread.hasNulls() ? 1L << (addressBits + --room) : 0;
      int taken = Math.min(spread.bits(), room);
      room -= taken;
      if (taken > 0 || spread.hasNulls()) {
        boolean nullsFirst = order.keys().get(key).nullsFirst();
        fill(
            from,
            to,
            spread.least(),
            spread.zeros() + spread.bits() - taken,
            addressBits + room,
            nullsFirst ? 0 : lastBit,
            nullsFirst ? lastBit : 0);
      }
      if (taken < spread.bits() || !spread.whole()) {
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
