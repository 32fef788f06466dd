package io.railyard.spark.columns;

/**
 * The encodings, or forms, that write a vector of numbers in terms of other vectors. The order of
 * the constants is part of the format.
 */
enum VectorEncoding {
  INTS,
  DECIMALS,
  SCALED,
  DELTAS,
  SPARSE,
  RUNS,
  DICTIONARY;

  /** A tag below this is the bit width of a plain bit-packed vector. */
  static final int FIRST_TAG = Long.SIZE + 1;

  /** Added to a width when the packed bytes are the same as earlier ones. */
  static final int REPEATED = 0x80;

  /**
   * The widest value that one 8-byte load can read at any bit offset. Wider values are written with
   * 64 bits.
   */
  static final int MAX_PACKED = 56;

  static final int MAX_DIGITS = 6;

  /**
   * The width of the words in a bitmap of positions. {@link #isList} says when a list is written
   * instead.
   */
  static final int BITMAP_WORD = 32;

  static final int ALL = (1 << values().length) - 1;

  @SuppressWarnings("EnumOrdinal")
  int tag() {
    return FIRST_TAG + ordinal();
  }

  /**
   * This form's bit in a set of forms. No form is nested in itself, which bounds the depth of
   * nesting.
   */
  int bit() {
    return 1 << (tag() - FIRST_TAG);
  }

  static boolean isList(int marked, int count) {
    return marked * 8 < count;
  }

  static int bitmapWords(int count) {
    return (count + BITMAP_WORD - 1) / BITMAP_WORD;
  }

  /** Returns the raw bits of the double that a {@link #DECIMALS} value stands for. */
  static long decimal(long digits, double unit) {
    return Double.doubleToRawLongBits((double) digits / unit);
  }

  /**
   * Returns 10 to the power {@code places}. {@link Math#pow} guarantees an exact result for these
   * whole numbers.
   */
  static double unit(int places) {
    return Math.pow(10, places);
  }
}
