package io.railyard.shuffle.fetch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Readers that are left unfinished, and may be taken up again. */
final class SuspendTest extends FetchFixture {
  private static final int[] LENGTHS = {5, 3 * PIECE + 1, 0, 900, 900, 20 * PIECE, 1, PIECE};

  private BlockStream openBoth(Site reader, Site owner) {
    return open(reader, LENGTHS.length, listing(owner, 1, LENGTHS), listing(null, 2, LENGTHS));
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void aStreamThatRestsAnywhereLosesAndRepeatsNothing(String lane) throws IOException {
    Site owner = site("lanes=" + lane);
    Site reader = site("lanes=" + lane);
    owner.write(1, LENGTHS);
    reader.write(2, LENGTHS);
    List<ByteBuffer> expected = blocks(openBoth(reader, owner));
    Random random = new Random(71);
    AtomicInteger wakes = new AtomicInteger();
    for (int round = 0; round < 10; round++) {
      List<ByteBuffer> blocks = new ArrayList<>();
      try (BlockStream stream = openBoth(reader, owner)) {
        while (stream.nextBlock()) {
          ByteArrayOutputStream block = new ByteArrayOutputStream();
          do {
            block.write(stream.readNBytes(random.nextInt(1 << random.nextInt(21))));
            assertThat(random.nextInt(4) > 0 || stream.suspend(wakes::incrementAndGet)).isTrue();
          } while (stream.advance());
          blocks.add(ByteBuffer.wrap(block.toByteArray()));
        }
      }
      assertThat(blocks.stream().sorted().toList().equals(expected.stream().sorted().toList()))
          .isTrue();
    }
    assertThat(wakes).hasValueGreaterThan(50);
    long each = 11L * IntStream.of(LENGTHS).sum();
    assertThat(tally.lanes).isEqualTo(Map.of("self", each, lane, each));
  }

  @Test
  void aRestingStreamHoldsNothingThoughItIsNeverClosed() throws IOException {
    Site owner = site();
    Site reader = site();
    owner.write(1, LENGTHS);
    reader.write(2, LENGTHS);
    BlockStream stream = openBoth(reader, owner);
    stream.skipNBytes(10);
    assertThat(reader.scope.usage().memoryUsed()).isPositive();
    assertThat(stream.suspend(() -> {})).isTrue();
    await().until(() -> reader.scope.usage().memoryUsed() == 0);
  }
}
