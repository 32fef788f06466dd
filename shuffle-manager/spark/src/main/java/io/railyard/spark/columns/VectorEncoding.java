package io.railyard.spark.columns;

/** The ways to write a vector of numbers in terms of other vectors. The order is the format's. */
enum VectorEncoding {
  INTS,
  DECIMALS,
  SCALED,
  DELTAS,
  SPARSE,
  RUNS,
  DICTIONARY;

  /** A tag below this is the width of a vector that is plainly packed. */
  static final int FIRST_TAG = Long.SIZE + 1;

  /** Added to a width when the packed bytes are the same as earlier ones. */
  static final int REPEATED = 0x80;

  /** Any value of this width lies within one word that starts at a byte. Wider ones take 64. */
  static final int MAX_PACKED = 56;

  static final int MAX_DIGITS = 6;

  /** A set of positions is a bitmap of words that wide, unless it {@link #isList}. */
  static final int BITMAP_WORD = 32;

  static final int ALL = (1 << values().length) - 1;

  @SuppressWarnings("EnumOrdinal")
  int tag() {
    return FIRST_TAG + ordinal();
  }

  /** In a set of forms. No form is nested in itself, which bounds the depth. */
  int bit() {
    return 1 << (tag() - FIRST_TAG);
  }

  static boolean isList(int marked, int count) {
    return marked * 8 < count;
  }

  static int bitmapWords(int count) {
    return (count + BITMAP_WORD - 1) / BITMAP_WORD;
  }

  /** The bits of a double of {@link #DECIMALS}. */
  static long decimal(long digits, double unit) {
    return Double.doubleToRawLongBits((double) digits / unit);
  }

  /** Exact, as the specification of {@link Math#pow} promises for whole numbers. */
  static double unit(int places) {
    return Math.pow(10, places);
  }
}
