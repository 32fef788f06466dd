package io.railyard.shuffle.backup;

import static io.railyard.shuffle.fetch.Site.block;
import static io.railyard.shuffle.protocol.Pieces.PIECE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

final class ObjectTest {
  private static final long MAP = 7;

  private final HeapStore store = new HeapStore();

  private byte[] write(SplittableRandom random, int... lengths) {
    ByteArrayOutputStream object = new ByteArrayOutputStream();
    ObjectWriter writer = new ObjectWriter(MAP, lengths.length, object::write);
    for (int partition = 0; partition < lengths.length; partition++) {
      byte[] bytes = block(MAP, partition, lengths[partition]);
      for (int done = 0, step; done < bytes.length; done += step) {
        step = Math.min(bytes.length - done, random.nextInt(2 * PIECE));
        writer.write(bytes, done, step);
      }
      if (bytes.length > 0 || random.nextBoolean()) {
        writer.endBlock(partition);
      }
    }
    writer.finish();
    store.objects.put(MAP, object.toByteArray());
    return object.toByteArray();
  }

  /** Every block in a row, in ranges of at most that size. */
  private byte[] read(long mapId, int partitions, int limit) throws IOException {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    for (int number = 0; number < ObjectLayout.pages(partitions); number++) {
      IndexPage page = IndexPage.load(store.find(0, mapId), mapId, partitions, number);
      int first = number * ObjectLayout.PAGE_BLOCKS;
      int[] listed =
          IntStream.range(first, first + ObjectLayout.blocksOnPage(number, partitions))
              .filter(partition -> page.blockLength(partition) > 0)
              .toArray();
      long offset = 0;
      for (int block = 0; block < listed.length; ) {
        IndexPage.Range range = page.range(listed[block], offset, listed[listed.length - 1], limit);
        assertThat(range.storedBytes()).isBetween(1, limit);
        page.read(range).forEach(p -> all.write(p.array(), p.arrayOffset(), p.capacity()));
        block += range.blocksEnded();
        offset = page.offsetAfter(range);
      }
    }
    return all.toByteArray();
  }

  static IntStream seeds() {
    return IntStream.range(0, 40);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void blocksComeBackInRangesOfAnySize(int seed) throws IOException {
    SplittableRandom random = new SplittableRandom(seed);
    int[] counts = {1, 2, 9, 1023, 1024, 1025, 2048, 2500};
    int[] lengths = new int[counts[seed % counts.length]];
    Arrays.setAll(lengths, p -> random.nextBoolean() ? 0 : random.nextInt(300));
    for (int large = 0; large < 4; large++) {
      lengths[random.nextInt(lengths.length)] =
          random.nextInt(1, 4) * PIECE + random.nextInt(-1, 2) * random.nextInt(1, 6);
    }
    write(random, lengths);

    ByteArrayOutputStream expected = new ByteArrayOutputStream();
    IntStream.range(0, lengths.length).forEach(p -> expected.writeBytes(block(MAP, p, lengths[p])));
    int limit =
        ObjectLayout.FRAME * random.nextInt(1, 5) + random.nextInt(3) * random.nextInt(PIECE);
    assertThat(ByteBuffer.wrap(read(MAP, lengths.length, limit)))
        .isEqualTo(ByteBuffer.wrap(expected.toByteArray()));
  }

  @Test
  void everyChangedBitAndEveryCutIsNoticed() {
    byte[] whole = write(new SplittableRandom(1), 5, 0, 20);
    for (int at = 0; at < whole.length; at++) {
      store.objects.put(MAP, Arrays.copyOf(whole, at));
      assertThatThrownBy(() -> read(MAP, 3, ObjectLayout.FRAME)).hasMessageContaining("cut short");
    }
    for (int bit = 0; bit < 8 * (whole.length - ObjectLayout.TRAILER); bit++) {
      byte[] changed = whole.clone();
      changed[bit / 8] ^= (byte) (1 << bit % 8);
      store.objects.put(MAP, changed);
      assertThatThrownBy(() -> read(MAP, 3, ObjectLayout.FRAME)).hasMessageContaining("damaged");
    }
  }

  @Test
  void theRightBytesInTheWrongPlaceAreNoticed() {
    byte[] whole = write(new SplittableRandom(1), 10, 10);
    store.objects.put(MAP + 1, whole.clone());
    assertThatThrownBy(() -> read(MAP + 1, 2, ObjectLayout.FRAME)).hasMessageContaining("damaged");

    System.arraycopy(
        whole, 0, whole, 10 + ObjectLayout.CHECKSUM_BYTES, 10 + ObjectLayout.CHECKSUM_BYTES);
    store.objects.put(MAP, whole);
    assertThatThrownBy(() -> read(MAP, 2, ObjectLayout.FRAME))
        .hasMessage("the object is damaged in partition 1");
  }

  @Test
  void anotherVersionIsNamed() {
    store.objects.put(
        MAP, ByteBuffer.allocate(100).putInt(92, ObjectLayout.MAGIC).putInt(96, 2).array());
    assertThatThrownBy(() -> read(MAP, 3, ObjectLayout.FRAME))
        .hasMessage("the object has version 2 of the format, and this Railyard reads version 1");
  }
}
