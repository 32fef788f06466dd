package io.railyard.spark.columns;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Arrays;
import java.util.Random;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

final class NumbersTest {
  private static final int COUNT = 2000;

  /** Checks that it comes back, and returns its bytes. */
  private static byte[] roundTrip(int count, IntToLongFunction numbers) throws IOException {
    long[] values = IntStream.range(0, count).mapToLong(numbers).toArray();
    ByteWriter out = new ByteWriter();
    out.reserve(BatchFormat.HEADER);
    out.length(BatchFormat.HEADER);
    new NumberEncoder(out).write(values.clone(), count);
    ByteReader in = new ByteReader(out.bytes(), BatchFormat.HEADER, out.length());
    long[] read = new long[count];
    Arrays.fill(read, -7);
    new NumberDecoder().read(in, read, count);
    assertThat(Arrays.mismatch(read, values)).isEqualTo(-1);
    assertThat(in.hasMore()).isFalse();
    return Arrays.copyOfRange(out.bytes(), BatchFormat.HEADER, out.length());
  }

  @Property(seed = "61", tries = 4000)
  void anyVectorComesBack(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    int count = random.nextInt(1 + (BatchFormat.MAX_ROWS >> random.nextInt(12)));
    assertThat(roundTrip(count, Tables.numbers(random)).length).isLessThan(9 * count + 64);
  }

  /**
   * Each vector is the one before with a few more or fewer small values, so its packed bits look
   * like the bytes around that one's, tags included.
   */
  @Property(seed = "60", tries = 50)
  void vectorsThatNearlyRepeatComeBackThroughOneEncoder(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    ByteWriter out = new ByteWriter();
    out.reserve(BatchFormat.HEADER);
    NumberEncoder encoder = new NumberEncoder(out);
    NumberDecoder decoder = new NumberDecoder();
    for (int batch = 0; batch < 1000; batch++) {
      out.length(BatchFormat.HEADER);
      long[][] vectors = new long[8][];
      long[] last = random.longs(8 + random.nextInt(8), 0, 256).toArray();
      last[0] = 0;
      for (int i = 0; i < vectors.length; i++) {
        vectors[i] = Arrays.copyOf(last, Math.max(1, last.length + random.nextInt(4) - 1));
        for (int at = last.length; at < vectors[i].length; at++) {
          vectors[i][at] = random.nextInt(Byte.SIZE + 1);
        }
        last = vectors[i];
        encoder.write(last.clone(), last.length);
      }
      ByteReader in = new ByteReader(out.bytes(), BatchFormat.HEADER, out.length());
      for (long[] vector : vectors) {
        long[] read = new long[vector.length];
        decoder.read(in, read, read.length);
        assertThat(Arrays.mismatch(read, vector)).isEqualTo(-1);
      }
    }
  }

  private static Arguments kind(VectorEncoding form, double bits, IntToLongFunction numbers) {
    return Arguments.of(form, bits, numbers);
  }

  static Stream<Arguments> kinds() {
    Random random = new Random(62);
    long[] few = random.longs(16).toArray();
    return Stream.of(
        kind(VectorEncoding.INTS, 8, row -> Integer.toUnsignedLong(random.nextInt(200) - 100)),
        kind(
            VectorEncoding.DECIMALS,
            14,
            row -> Double.doubleToLongBits(random.nextInt(10_000) / 100.0)),
        kind(
            VectorEncoding.SCALED,
            17,
            row -> (1_700_000_000L + random.nextInt(86_400)) * 1_000_000),
        kind(VectorEncoding.DELTAS, 3, row -> 100L * row + random.nextInt(4)),
        kind(VectorEncoding.SPARSE, 3.7, row -> row % 20 == 0 ? random.nextLong() : 0),
        kind(VectorEncoding.RUNS, 0.6, row -> few[row / 125]),
        kind(VectorEncoding.DICTIONARY, 4.6, row -> few[random.nextInt(16)]));
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void eachKindOfDataGetsItsForm(VectorEncoding form, double bits, IntToLongFunction numbers)
      throws IOException {
    byte[] bytes = roundTrip(COUNT, numbers);
    assertThat((int) bytes[0]).isEqualTo(form.tag());
    assertThat(bytes.length).isLessThan((int) (bits * COUNT / 8) + 32);
  }

  /** Their sums or their differences overflow. */
  @Property(seed = "59", tries = 300)
  void multiplesOfAStepAtTheEndsOfTheRangeComeBack(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    long step = 2L + random.nextInt(1 << random.nextInt(12));
    long least = Long.MIN_VALUE + random.nextInt(1 << random.nextInt(12));
    int shift = 1 + random.nextInt(63);
    byte[] bytes =
        roundTrip(100, row -> least + step * (row == 50 ? 0 : random.nextLong() >>> shift));
    assertThat(bytes).isNotEmpty();
  }

  /** The dictionary's entries ascend evenly, and must not be written as deltas inside deltas. */
  @Test
  void deltasFromADictionaryComeBack() throws IOException {
    Random random = new Random(58);
    long[] sum = {0};
    byte[] bytes =
        roundTrip(
            COUNT,
            row -> {
              long entry = row <= 16 ? row : 1L + random.nextInt(16);
              sum[0] += 1_000_003L * entry + entry % 3;
              return sum[0];
            });
    assertThat((int) bytes[0]).isEqualTo(VectorEncoding.DELTAS.tag());
  }

  @ParameterizedTest
  @ValueSource(doubles = {-0.0, Double.NaN, Double.NEGATIVE_INFINITY, 1e300, 0x1p63, 1e-7})
  void aDoubleThatIsNoDecimalKeepsItsBits(double odd) throws IOException {
    byte[] bytes =
        roundTrip(COUNT, row -> Double.doubleToRawLongBits(row == 1234 ? odd : row * 0.25));
    assertThat(bytes).isNotEmpty();
  }
}
