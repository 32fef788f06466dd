package io.railyard.spark.columns;

import java.util.Arrays;

/**
 * Writes a vector of numbers, choosing its {@link VectorEncoding} (its form) from a sample of the
 * values.
 */
final class NumberEncoder {
  private static final int SAMPLE = 32;

  /** A shorter vector is bit-packed without trying any other form. */
  private static final int MIN_COUNT = 4;

  /** The approximate cost, in bits, of a form's tag and counts. */
  private static final int FORM_BITS = 32;

  private final ByteWriter out;
  private final BitPacker packer;
  private final Dictionary dictionary = new Dictionary();
  private long[] positions = new long[0];
  private long[] bitmap = new long[0];

  NumberEncoder(ByteWriter out) {
    this.out = out;
    packer = new BitPacker(out);
  }

  /** Writes a vector, and may overwrite {@code values} in doing so. */
  void write(long[] values, int count) {
    write(values, count, VectorEncoding.ALL);
  }

  /**
   * Writes a dictionary's codes, and may overwrite them. Codes are already as narrow as possible,
   * so fewer forms are tried.
   */
  void writeCodes(long[] codes, int count) {
    write(
        codes,
        count,
        VectorEncoding.SPARSE.bit() | VectorEncoding.RUNS.bit() | VectorEncoding.DELTAS.bit());
  }

  private void write(long[] values, int count, int forms) {
    if (count == 0) {
      return;
    }
    long min = values[0];
    long max = min;
    for (int i = 1; i < count; i++) {
      min = Math.min(min, values[i]);
      max = Math.max(max, values[i]);
    }
    int width = ByteArrays.width(max - min);
    if (count < MIN_COUNT
        || count * width <= 2 * FORM_BITS
        || forms == 0
        || !writeInForm(values, count, forms, min, max)) {
      packer.write(values, count, min, width);
    }
  }

  private boolean writeInForm(long[] values, int count, int forms, long min, long max) {
    int width = ByteArrays.width(max - min);
    if (has(forms, VectorEncoding.INTS) && min >= 0 && ByteArrays.width(max) == Integer.SIZE) {
      for (int i = 0; i < count; i++) {
        values[i] = (int) values[i];
      }
      write(values, count, begin(VectorEncoding.INTS, forms));
      return true;
    }
    int sampled = 0;
    int set = 0;
    int changed = 0;
    long leastSet = max;
    long leastStep = Long.MAX_VALUE;
    long mostStep = Long.MIN_VALUE;
    // Use an odd stride, so that the sample is not biased when rows come in groups of two or four.
    for (int i = 1, stride = count / SAMPLE | 1; i < count; i += stride) {
      long value = values[i];
      long step = value - values[i - 1];
      sampled++;
      set += ByteArrays.isSet(value);
      changed += ByteArrays.isSet(step);
      leastSet = value == 0 ? leastSet : Math.min(leastSet, value);
      leastStep = Math.min(leastStep, step);
      mostStep = Math.max(mostStep, step);
    }
    int plain = count * width;
    int sparse =
        has(forms, VectorEncoding.SPARSE)
            ? markedBits(set * count / sampled, count, ByteArrays.width(max - leastSet))
            : plain;
    int runs =
        has(forms, VectorEncoding.RUNS)
            ? markedBits(changed * count / sampled, count, width)
            : plain;
    int deltas =
        has(forms, VectorEncoding.DELTAS)
            ? count * (ByteArrays.width(mostStep - leastStep) + 1) + FORM_BITS + width
            : plain;
    int best = Math.min(deltas, Math.min(sparse, runs));
    if (best * 3 > plain
        && writeNarrower(values, count, forms, min, width, Math.min(best, plain))) {
      return true;
    }
    if (best >= plain - plain / 16) {
      return false;
    }
    if (best == deltas) {
      writeDeltas(values, count, forms, width);
    } else {
      writeMarked(
          best == sparse ? VectorEncoding.SPARSE : VectorEncoding.RUNS, values, count, forms);
    }
    return true;
  }

  /** Estimates the bits needed for {@code marked} of the values and for their positions. */
  private static int markedBits(int marked, int count, int width) {
    return FORM_BITS + Math.min(count, marked * Byte.SIZE) + marked * width;
  }

  /**
   * Tries the forms that make each value narrower without changing the number of values. Returns
   * false if none applies.
   */
  private boolean writeNarrower(
      long[] values, int count, int forms, long min, int width, int bits) {
    return (has(forms, VectorEncoding.DECIMALS)
            && width > Integer.SIZE
            && writeDecimals(values, count, forms))
        || (has(forms, VectorEncoding.SCALED)
            && count >= SAMPLE
            && writeScaled(values, count, forms, min))
        || (has(forms, VectorEncoding.DICTIONARY)
            && writeDictionary(values, count, forms, width, bits));
  }

  /**
   * Writes doubles that have only a few decimal places, such as prices, as integers. Returns false
   * if any value is not such a double.
   */
  private boolean writeDecimals(long[] values, int count, int forms) {
    int places = 0;
    double unit = 1;
    for (int i = 0; i < count; i++) {
      if (VectorEncoding.decimal(digits(values[i], unit), unit) != values[i]) {
        if (places == VectorEncoding.MAX_DIGITS) {
          return false;
        }
        unit = VectorEncoding.unit(++places);
        i = -1;
      }
    }
    for (int i = 0; i < count; i++) {
      values[i] = digits(values[i], unit);
    }
    int inner = begin(VectorEncoding.DECIMALS, forms);
    out.put(places);
    write(values, count, inner);
    return true;
  }

  private static long digits(long bits, double unit) {
    return (long) Math.rint(Double.longBitsToDouble(bits) * unit);
  }

  /**
   * Divides the values by their common step, as for timestamps of whole seconds. Returns false if
   * there is no such step.
   */
  private boolean writeScaled(long[] values, int count, int forms, long min) {
    long factor = 0;
    for (int i = 0; i < count && factor != 1; i++) {
      long offset = values[i] - min;
      if (offset < 0) {
        return false;
      }
      factor = gcd(offset, factor);
    }
    if (factor == 1) {
      return false;
    }
    for (int i = 0; i < count; i++) {
      values[i] = (values[i] - min) / factor;
    }
    int inner = begin(VectorEncoding.SCALED, forms);
    out.putSigned(min);
    out.putUnsigned(factor);
    write(values, count, inner);
    return true;
  }

  private static long gcd(long a, long b) {
    return b == 0 ? a : gcd(b, a % b);
  }

  /**
   * Writes a dictionary and its codes. Returns false unless that is clearly smaller than {@code
   * bits}, the cost of the best other form.
   */
  private boolean writeDictionary(long[] values, int count, int forms, int width, int bits) {
    // Find the largest dictionary that would still save an eighth of the bits, at any code width.
    int most = 0;
    for (int code = 1; 1 << code <= count; code++) {
      int room = (bits - bits / 8 - FORM_BITS - count * code) / width;
      most = Math.max(most, Math.min(room, 1 << code));
    }
    if (most < 2 || !dictionary.build(values, count, most)) {
      return false;
    }
    int inner = begin(VectorEncoding.DICTIONARY, forms);
    out.putUnsigned(dictionary.size());
    write(dictionary.entries(), dictionary.size(), inner & VectorEncoding.DELTAS.bit());
    write(
        dictionary.codes(),
        count,
        inner & (VectorEncoding.SPARSE.bit() | VectorEncoding.RUNS.bit()));
    return true;
  }

  /**
   * Writes the differences between neighbouring values. If the sample missed a large difference, so
   * that they are no narrower than the values, it chooses another form.
   */
  private void writeDeltas(long[] values, int count, int forms, int width) {
    long least = Long.MAX_VALUE;
    long most = Long.MIN_VALUE;
    for (int i = 1; i < count; i++) {
      least = Math.min(least, values[i] - values[i - 1]);
      most = Math.max(most, values[i] - values[i - 1]);
    }
    if (ByteArrays.width(most - least) >= width) {
      write(values, count, forms & ~VectorEncoding.DELTAS.bit());
      return;
    }
    int inner = begin(VectorEncoding.DELTAS, forms);
    out.putSigned(values[0]);
    for (int i = 1; i < count; i++) {
      values[i - 1] = values[i] - values[i - 1];
    }
    write(values, count - 1, inner);
  }

  /**
   * Writes only some values, with their positions: for {@code SPARSE} the values that are not zero,
   * and for {@code RUNS} the values that differ from the previous value.
   */
  private void writeMarked(VectorEncoding form, long[] values, int count, int forms) {
    positions = ByteArrays.atLeast(positions, count);
    long follows = form == VectorEncoding.RUNS ? -1 : 0;
    long expected = 0;
    int marked = 0;
    for (int i = 0; i < count; i++) {
      long value = values[i];
      values[marked] = value;
      positions[marked] = i;
      marked += ByteArrays.isSet(value ^ expected);
      expected = value & follows;
    }
    int inner = begin(form, forms);
    out.putUnsigned(marked);
    writePositions(marked, count);
    write(values, marked, inner);
  }

  private void writePositions(int marked, int count) {
    if (VectorEncoding.isList(marked, count)) {
      for (int i = marked - 1; i > 0; i--) {
        positions[i] -= positions[i - 1];
      }
      write(positions, marked, 0);
      return;
    }
    int words = VectorEncoding.bitmapWords(count);
    bitmap = ByteArrays.atLeast(bitmap, words);
    Arrays.fill(bitmap, 0, words, 0);
    for (int i = 0; i < marked; i++) {
      int position = (int) positions[i];
      bitmap[position / VectorEncoding.BITMAP_WORD] |=
          1L << (position % VectorEncoding.BITMAP_WORD);
    }
    packer.write(bitmap, words, 0, Math.min(count, VectorEncoding.BITMAP_WORD));
  }

  /** Writes a form's tag, and returns the forms that its nested vectors may still use. */
  private int begin(VectorEncoding form, int forms) {
    out.put(form.tag());
    return forms & ~form.bit();
  }

  private static boolean has(int forms, VectorEncoding form) {
    return (forms & form.bit()) != 0;
  }
}
