package io.railyard.transport.transfer;

import io.railyard.transport.lane.Copy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Cuts a list of copies by byte position. */
final class Stripes {
  /** Below this, a second connection costs more than it gives. */
  static final int MIN_STRIPE = 64 << 10;

  private Stripes() {}

  static long length(List<Copy> copies) {
    return copies.stream().mapToLong(Copy::length).sum();
  }

  /**
   * Splits the copies into stripes whose lengths are proportional to the weights. A short read uses
   * only the first few weights.
   */
  static List<List<Copy>> split(List<Copy> copies, double[] weights) {
    long total = length(copies);
    int count = (int) Math.max(1, Math.min(weights.length, total / MIN_STRIPE));
    if (count == 1) {
      return List.of(copies);
    }
    double sum = Arrays.stream(weights, 0, count).sum();
    List<List<Copy>> stripes = new ArrayList<>();
    double share = 0;
    long from = 0;
    for (int i = 0; i < count; i++) {
      share += weights[i];
      long to = i == count - 1 ? total : (long) (total * share / sum);
      stripes.add(window(copies, from, to));
      from = to;
    }
    return stripes;
  }

  /** The parts of the copies that cover bytes {@code from} to {@code to} of their total. */
  static List<Copy> window(List<Copy> copies, long from, long to) {
    List<Copy> parts = new ArrayList<>();
    long start = 0;
    for (Copy copy : copies) {
      long first = Math.max(from, start);
      long end = Math.min(to, start + copy.length());
      if (first < end) {
        parts.add(copy.part((int) (first - start), (int) (end - first)));
      }
      start += copy.length();
    }
    return parts;
  }
}
