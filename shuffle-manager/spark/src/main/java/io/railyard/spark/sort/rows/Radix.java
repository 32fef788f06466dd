package io.railyard.spark.sort.rows;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Sorts entries that are not negative, from the highest digit down. Entries with equal keys must
 * already be in order, so the address bits are never looked at. A digit is as wide as its range is
 * long, and spans only the keys that the range has.
 */
final class Radix {
  /** The counts stay in the first cache, and the lines being filled in the second. */
  private static final int DIGIT_BITS = 11;

  /** So many are sorted by insertion. */
  private static final int FEW = 24;

  private final EntryArray sorted;
  private final EntryArray spare;
  private final int addressBits;

  /** One array for each depth. */
  private final List<int[]> counts = new ArrayList<>();

  Radix(EntryArray entries, EntryArray scratch, int addressBits) {
    sorted = entries;
    spare = scratch;
    this.addressBits = addressBits;
  }

  void sort(int from, int to) {
    if (to - from <= FEW) {
      insert(from, to);
    } else {
      split(from, to, 0);
    }
  }

  private void split(int from, int to, int depth) {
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
    // Neighbouring buckets of few entries share one pass, in which none leaves its own.
    int unsorted = from;
    for (int digit = 0, start = from; digit < digits; start = ends[digit++]) {
      if (ends[digit] - start > FEW) {
        insert(unsorted, start);
        split(start, ends[digit], depth + 1);
        unsorted = ends[digit];
      }
    }
    insert(unsorted, to);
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

  /** Leaves each bucket's end in the place of its start. */
  private void scatter(int from, int to, long least, int shift, int[] places) {
    EntryArray entries = sorted.local();
    EntryArray scratch = spare.local();
    for (int at = from; at < to; at++) {
      long entry = entries.get(at);
      scratch.set(places[(int) ((entry - least) >>> shift)]++, entry);
    }
    spare.copy(from, sorted, from, to - from);
  }

  private void insert(int from, int to) {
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
