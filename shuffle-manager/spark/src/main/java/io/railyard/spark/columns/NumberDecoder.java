package io.railyard.spark.columns;

import java.io.IOException;
import java.util.Arrays;

/** Reads what {@link NumberEncoder} wrote. */
final class NumberDecoder {
  private static final VectorEncoding[] FORMS = VectorEncoding.values();

  /** One scratch array for each encoding. That is enough, since no encoding is nested in itself. */
  private final long[][] scratch = new long[FORMS.length][0];

  private long[] bitmap = new long[0];

  void read(ByteReader in, long[] values, int count) throws IOException {
    read(in, values, count, VectorEncoding.ALL);
  }

  private void read(ByteReader in, long[] values, int count, int forms) throws IOException {
    if (count == 0) {
      return;
    }
    int tag = in.get();
    if (tag % VectorEncoding.REPEATED < VectorEncoding.FIRST_TAG) {
      unpack(in, tag, values, count);
      return;
    }
    int index = ByteReader.within(tag - VectorEncoding.FIRST_TAG, FORMS.length - 1);
    VectorEncoding form = FORMS[index];
    if ((forms & form.bit()) == 0) {
      throw ByteReader.malformed("a form is nested where it cannot be");
    }
    int inner = forms & ~form.bit();
    switch (form) {
      case INTS -> readInts(in, values, count, inner);
      case DECIMALS -> readDecimals(in, values, count, inner);
      case SCALED -> readScaled(in, values, count, inner);
      case DELTAS -> readDeltas(in, values, count, inner);
      case SPARSE -> readMarked(in, values, count, inner, index);
      case RUNS -> {
        int marked = readMarked(in, values, count, inner, index);
        extendRuns(values, count, scratch[index], marked);
      }
      case DICTIONARY -> readDictionary(in, values, count, inner, index);
    }
  }

  private long[] scratch(int index, int length) {
    scratch[index] = ByteArrays.atLeast(scratch[index], length);
    return scratch[index];
  }

  private static void unpack(ByteReader in, int tag, long[] values, int count) throws IOException {
    int width = tag % VectorEncoding.REPEATED;
    long base = in.signed();
    int length = (count * width + Byte.SIZE - 1) / Byte.SIZE;
    int start = tag < VectorEncoding.REPEATED ? in.take(length) : in.earlier(length);
    if (width == 0) {
      Arrays.fill(values, 0, count, base);
      return;
    }
    if (width > VectorEncoding.MAX_PACKED && width < Long.SIZE) {
      throw ByteReader.malformed("no vector is " + width + " bits wide");
    }
    byte[] bytes = in.bytes();
    long mask = -1L >>> (Long.SIZE - width);
    for (int i = 0, bit = 0; i < count; i++, bit += width) {
      values[i] = base + ((ByteArrays.get(bytes, start + (bit >>> 3)) >>> (bit & 7)) & mask);
    }
  }

  private void readInts(ByteReader in, long[] values, int count, int inner) throws IOException {
    read(in, values, count, inner);
    for (int i = 0; i < count; i++) {
      values[i] &= 0xFFFFFFFFL;
    }
  }

  private void readDecimals(ByteReader in, long[] values, int count, int inner) throws IOException {
    double unit = VectorEncoding.unit(in.count(VectorEncoding.MAX_DIGITS));
    read(in, values, count, inner);
    for (int i = 0; i < count; i++) {
      values[i] = VectorEncoding.decimal(values[i], unit);
    }
  }

  private void readScaled(ByteReader in, long[] values, int count, int inner) throws IOException {
    long base = in.signed();
    long factor = in.unsigned();
    read(in, values, count, inner);
    for (int i = 0; i < count; i++) {
      values[i] = base + factor * values[i];
    }
  }

  private void readDeltas(ByteReader in, long[] values, int count, int inner) throws IOException {
    long value = in.signed();
    read(in, values, count - 1, inner);
    for (int i = 0; i < count; i++) {
      long step = values[i];
      values[i] = value;
      value += step;
    }
  }

  private void readDictionary(ByteReader in, long[] values, int count, int inner, int index)
      throws IOException {
    int size = in.count(count);
    long[] entries = scratch(index, size);
    read(in, entries, size, inner);
    read(in, values, count, inner);
    for (int i = 0; i < count; i++) {
      values[i] = entries[ByteReader.within(values[i], size - 1)];
    }
  }

  /**
   * Reads the values that a sparse or run-length vector kept, puts them at their positions, and
   * fills the other positions with zeros. Returns the number of kept values.
   */
  private int readMarked(ByteReader in, long[] values, int count, int inner, int index)
      throws IOException {
    int marked = in.count(count);
    long[] positions = scratch(index, marked);
    readPositions(in, positions, marked, count);
    read(in, values, marked, inner);
    Arrays.fill(values, marked, count, 0);
    // Go backwards: values only move towards the end, so none is overwritten before it moves.
    for (int i = marked - 1; i >= 0; i--) {
      long value = values[i];
      values[i] = 0;
      values[(int) positions[i]] = value;
    }
    return marked;
  }

  /**
   * Repeats each run's first value through the run. It replaces that value by its difference from
   * the previous run's, and then takes a running sum.
   */
  private static void extendRuns(long[] values, int count, long[] positions, int marked) {
    for (int i = marked - 1; i > 0; i--) {
      values[(int) positions[i]] -= values[(int) positions[i - 1]];
    }
    long value = 0;
    for (int i = 0; i < count; i++) {
      value += values[i];
      values[i] = value;
    }
  }

  /**
   * Reads the positions of the kept values, and checks that they ascend and are below {@code
   * count}.
   */
  private void readPositions(ByteReader in, long[] positions, int marked, int count)
      throws IOException {
    if (VectorEncoding.isList(marked, count)) {
      read(in, positions, marked, 0);
      for (int i = 0, last = 0; i < marked; i++) {
        int least = i == 0 ? 0 : 1;
        last += least + ByteReader.within(positions[i] - least, count - 1 - last - least);
        positions[i] = last;
      }
      return;
    }
    int words = VectorEncoding.bitmapWords(count);
    bitmap = ByteArrays.atLeast(bitmap, words);
    read(in, bitmap, words, 0);
    int found = 0;
    for (int word = 0; word < words; word++) {
      for (int bits = (int) bitmap[word]; bits != 0; bits &= bits - 1) {
        positions[ByteReader.within(found++, marked - 1)] =
            (long) word * VectorEncoding.BITMAP_WORD + Integer.numberOfTrailingZeros(bits);
      }
    }
    if (found < marked || positions[marked - 1] >= count) {
      throw ByteReader.malformed("a bitmap does not match its count");
    }
  }
}
