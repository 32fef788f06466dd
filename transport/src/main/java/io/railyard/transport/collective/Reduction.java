package io.railyard.transport.collective;

/**
 * How arrays are combined, element by element. Integer sums wrap, and a minimum or maximum is NaN
 * if any input is.
 */
public enum Reduction {
  SUM,
  MIN,
  MAX;

  long apply(long a, long b) {
    return this == SUM ? a + b : this == MIN ? Math.min(a, b) : Math.max(a, b);
  }

  double apply(double a, double b) {
    return this == SUM ? a + b : this == MIN ? Math.min(a, b) : Math.max(a, b);
  }
}
