package io.railyard.spark.sort.rows;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A most-significant-digit radix sort of non-negative entries. Entries with equal keys must already
 * be in address order, so the address bits never form a digit. For each range, the number of
 * buckets follows the number of entries, and the buckets span only the smallest to the largest key.
 */
final class Radix {
  /**
   * The widest digit. At this width the counts fit in the L1 cache, and the cache lines being
   * filled fit in L2.
   */
  private static final int DIGIT_BITS = 11;

  /** A range of at most this many entries is sorted by insertion. */
  private static final int INSERTION_SORT_MAX = 24;

  private final EntryArray sorted;
  private final EntryArray spare;
  private final int addressBits;

  /** The bucket counts, with one array for each recursion depth. */
  private final List<int[]> counts = new ArrayList<>();

  Radix(EntryArray entries, EntryArray scratch, int addressBits) {
    sorted = entries;
    spare = scratch;
    this.addressBits = addressBits;
  }

  void sort(int from, int to) {
    if (to - from <= INSERTION_SORT_MAX) {
      insertionSort(from, to);
    } else {
      radixSort(from, to, 0);
    }
  }

  private void radixSort(int from, int to, int depth) {
    EntryArray entries = sorted.local();
    long least = Long.MAX_VALUE;
    long most = 0;
    long descents = 0;
    for (int at = from; at < to; at++) {
      long entry = entries.get(at);
      descents |= entry - most;
      least = Math.min(least, entry);
      most = Math.max(most, entry);
    }
    if (descents >= 0) {
      return;
    }
    least = least >>> addressBits << addressBits;
    int digitBits = Math.min(DIGIT_BITS, RowBuffer.bitLength(to - from));
    int shift = Math.max(addressBits, RowBuffer.bitLength(most - least) - digitBits);
    int digits = (int) ((most - least) >>> shift) + 1;
    if (depth == counts.size()) {
      counts.add(new int[1 << DIGIT_BITS]);
    }
    int[] ends = counts.get(depth);
    count(from, to, least, shift, ends, digits);
    scatter(from, to, least, shift, ends);
    if (shift == addressBits) {
      return;
    }
    // Adjacent small buckets share one insertion sort, which never moves an entry out of its
    // bucket.
    int unsorted = from;
    for (int digit = 0, start = from; digit < digits; start = ends[digit++]) {
      if (ends[digit] - start > INSERTION_SORT_MAX) {
        insertionSort(unsorted, start);
        radixSort(start, ends[digit], depth + 1);
        unsorted = ends[digit];
      }
    }
    insertionSort(unsorted, to);
  }

  /** Finds where each digit's bucket starts. */
  private void count(int from, int to, long least, int shift, int[] starts, int digits) {
    EntryArray entries = sorted.local();
    Arrays.fill(starts, 0, digits, 0);
    for (int at = from; at < to; at++) {
      starts[(int) ((entries.get(at) - least) >>> shift)]++;
    }
    for (int digit = 0, start = from; digit < digits; digit++) {
      int size = starts[digit];
      starts[digit] = start;
      start += size;
    }
  }

  /**
   * Moves the entries into their buckets. {@code places} holds each bucket's start before the call,
   * and its end afterwards.
   */
  private void scatter(int from, int to, long least, int shift, int[] places) {
    EntryArray entries = sorted.local();
    EntryArray scratch = spare.local();
    for (int at = from; at < to; at++) {
      long entry = entries.get(at);
      scratch.set(places[(int) ((entry - least) >>> shift)]++, entry);
    }
    spare.copy(from, sorted, from, to - from);
  }

  private void insertionSort(int from, int to) {
    EntryArray entries = sorted.local();
    for (int next = from + 1; next < to; next++) {
      long entry = entries.get(next);
      int at = next;
      for (; at > from && entries.get(at - 1) > entry; at--) {
        entries.set(at, entries.get(at - 1));
      }
      entries.set(at, entry);
    }
  }
}
