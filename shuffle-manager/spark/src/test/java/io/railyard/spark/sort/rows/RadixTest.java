package io.railyard.spark.sort.rows;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.unsafe.Platform;

final class RadixTest {
  private static EntryArray index(long[] array) {
    return new EntryArray(array, Platform.LONG_ARRAY_OFFSET, array.length);
  }

  @Property(seed = "17", tries = 400)
  void sortsItsRangeAndNothingElse(@ForAll long seed) {
    Random random = new Random(seed);
    int count = random.nextInt(1 << random.nextInt(16));
    int addressBits = 16 + random.nextInt(30);
    int width = random.nextInt(64 - addressBits);
    boolean skewed = random.nextBoolean();
    long[] entries = new long[count];
    for (int at = 0; at < count; at++) {
      long key = (random.nextLong() & ((1L << width) - 1)) >> (skewed ? random.nextInt(48) : 0);
      entries[at] = (key << addressBits) | at;
    }
    int from = random.nextInt(count / 4 + 1);
    int to = count - random.nextInt(count / 4 + 1);
    long[] expected = entries.clone();
    Arrays.sort(expected, from, to);

    new Radix(index(entries), index(new long[count]), addressBits).sort(from, to);

    assertThat(Arrays.mismatch(entries, expected)).isEqualTo(-1);
  }
}
