package io.railyard.spark;

/** Throws checked exceptions through Scala's iterators, which declare none. */
final class Unchecked {
  private Unchecked() {}

  /** Never returns; the return type lets a caller write {@code throw}. */
  @SuppressWarnings("unchecked")
  static <E extends Throwable> RuntimeException raise(Throwable error) throws E {
    throw (E) error;
  }
}
