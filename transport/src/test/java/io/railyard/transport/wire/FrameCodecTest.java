package io.railyard.transport.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.RemoteKey;
import io.railyard.transport.memory.RemoteRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.assertj.core.api.recursive.comparison.RecursiveComparisonConfiguration;
import org.junit.jupiter.api.Test;

final class FrameCodecTest {
  private static final RecursiveComparisonConfiguration BY_CONTENT =
      RecursiveComparisonConfiguration.builder().withStrictTypeChecking(false).build();

  private static byte[] bytes(Random random) {
    byte[] bytes = new byte[random.nextInt(40)];
    random.nextBytes(bytes);
    return bytes;
  }

  private static String text(Random random) {
    return "é漢 x".repeat(random.nextInt(5));
  }

  private static RemoteKey key(Random random, MemoryType type) {
    Map<Integer, byte[]> keys = new HashMap<>();
    random.ints(random.nextInt(9), 0, 8).forEach(bit -> keys.put(bit, bytes(random)));
    return new RemoteKey(type, keys);
  }

  private static RemoteRegion region(Random random, MemoryType type) {
    return new RemoteRegion(
        random.nextLong(),
        random.nextLong(1L << 56),
        (1 << 20) + random.nextLong(1L << 40),
        key(random, type));
  }

  private static Frame.Word word(Random random) {
    return new Frame.Word(
        region(random, MemoryType.HOST), 8L * random.nextInt(1000), random.nextLong());
  }

  private static Frame.Body body(Random random) {
    if (random.nextBoolean()) {
      return new Frame.Eager(bytes(random));
    }
    List<RemoteRegion> regions =
        Arrays.stream(MemoryType.values()).map(type -> region(random, type)).toList();
    return new Frame.Rendezvous(
        word(random),
        random
            .ints(random.nextInt(8), 0, regions.size())
            .mapToObj(
                i ->
                    new Frame.Range(
                        regions.get(i), random.nextInt(1 << 19), random.nextInt(1 << 19)))
            .toList(),
        bytes(random));
  }

  /** One frame of every kind. */
  static List<Frame> frames(long seed) {
    Random random = new Random(seed);
    return List.of(
        new Frame.Hello(
            text(random),
            new UUID(random.nextLong(), 1),
            new UUID(2, random.nextLong()),
            random.nextLong(),
            bytes(random),
            bytes(random)),
        new Frame.Refusal(text(random)),
        new Frame.Challenge(bytes(random), bytes(random)),
        new Frame.Proof(bytes(random)),
        new Frame.WireUp(
            random.nextLong(),
            Map.of("shm", bytes(random), text(random), bytes(random)),
            word(random),
            1 << 20),
        new Frame.Request(
            random.nextLong(),
            random.nextInt(),
            bytes(random),
            body(random),
            random.nextInt(1 << 30)),
        new Frame.Reply(random.nextLong(), bytes(random), body(random)),
        new Frame.Failure(random.nextLong(), random.nextBoolean(), text(random)),
        new Frame.Release(random.nextLong()),
        new Frame.Forget(random.nextLong()),
        new Frame.MoreConnections(),
        new Frame.ToLane(text(random), bytes(random)),
        new Frame.QueueNotice(),
        new Frame.Reply(random.nextLong(), bytes(random), new Frame.Pushed(random.nextLong())));
  }

  @Test
  void thePropertiesCoverEveryKindOfFrame() {
    assertThat(frames(0))
        .<Class<?>>map(Frame::getClass)
        .containsOnly(Frame.class.getPermittedSubclasses());
  }

  @Test
  void theLayoutIsAsDrawn() {
    ByteBuffer read =
        FrameCodec.encode(
            new Frame.Request(1, 2, new byte[] {3}, new Frame.Eager(new byte[] {4}), 5));
    String expected = "0000001c 06 0000000000000001 00000002 00000001 03 00 00000001 04 00000005";
    assertThat(read).isEqualTo(ByteBuffer.wrap(HexFormat.of().parseHex(expected.replace(" ", ""))));
    assertThat(
            HexFormat.of()
                .formatHex(
                    new RemoteKey(MemoryType.FILE, Map.of(1, new byte[] {9}, 7, new byte[0]))
                        .pack()))
        .isEqualTo("82" + "03" + "000109" + "0000");
  }

  @Property(seed = "6", tries = 100)
  void framesSurviveAnyCuttingOfTheStream(
      @ForAll long seed, @ForAll @IntRange(min = 1, max = 300) int step) throws IOException {
    List<Frame> sent = frames(seed);
    ByteBuffer stream = ByteBuffer.allocate(1 << 16);
    sent.forEach(frame -> stream.put(FrameCodec.encode(frame)));
    stream.put(new byte[] {1, 2, 3}).put(FrameCodec.encode(sent.get(0))).flip();

    List<Frame> received = new ArrayList<>();
    byte[] data = new byte[3];
    FrameReader reader = new FrameReader();
    for (int at = 0; at < stream.limit(); at += step) {
      reader.feed(
          stream.slice(at, Math.min(step, stream.limit() - at)),
          frame -> {
            if (frame instanceof Frame.Reply reply && reply.body() instanceof Frame.Pushed) {
              reader.divert(
                  List.of(ByteBuffer.wrap(data, 0, 1), ByteBuffer.wrap(data, 1, 2)),
                  () -> received.add(frame));
            } else {
              received.add(frame);
            }
          });
    }
    assertThat(received).hasSize(sent.size() + 1);
    for (int i = 0; i < received.size(); i++) {
      assertThat(received.get(i)).hasSameClassAs(sent.get(i % sent.size()));
      assertThat(received.get(i))
          .usingRecursiveComparison(BY_CONTENT)
          .isEqualTo(sent.get(i % sent.size()));
    }
    assertThat(data).containsExactly(1, 2, 3);
  }

  @Test
  void aLargeFrameThatIsCutShortHoldsWhatCameAndThenNothing() throws IOException {
    Frame large = new Frame.ToLane("", new byte[(4 << 20) - 100]);
    ByteBuffer sent = new Envelope(null).wrap(FrameCodec.encode(large));
    FrameReader reader = new FrameReader();
    reader.trust(new Envelope(null));
    List<Frame> received = new ArrayList<>();
    reader.feed(sent.slice(0, 100_000), received::add);
    assertThat(reader.isInLargeFrame()).isTrue();
    assertThat(reader.held()).isLessThanOrEqualTo(4 * 100_000);
    reader.end();
    assertThat(reader.held()).isZero();
    assertThat(received).isEmpty();
  }

  @Property(seed = "7", tries = 30)
  void everyCutFrameIsRefused(@ForAll long seed) {
    for (Frame frame : frames(seed)) {
      ByteBuffer whole = FrameCodec.encode(frame);
      for (int length = 0; length < whole.limit() - 4; length++) {
        ByteBuffer cut = whole.slice(4, length);
        assertThat(catchThrowable(() -> FrameCodec.decode(cut)))
            .isInstanceOf(ProtocolException.class);
      }
    }
  }

  @Property(seed = "8", tries = 1000)
  void aDamagedFrameIsRefusedOrStaysWithinItsRegions(@ForAll long seed) {
    Random random = new Random(seed);
    for (Frame frame : frames(seed)) {
      ByteBuffer bytes = FrameCodec.encode(frame).position(4).slice();
      random
          .ints(1 + random.nextInt(4), 0, bytes.limit())
          .forEach(at -> bytes.put(at, (byte) random.nextInt()));
      try {
        if (FrameCodec.decode(bytes) instanceof Frame.Reply reply
            && reply.body() instanceof Frame.Rendezvous leased) {
          for (Frame.Range range : leased.ranges()) {
            assertThat(range.length()).isNotNegative();
            assertThat(range.offset()).isBetween(0L, range.region().length() - range.length());
          }
        }
      } catch (ProtocolException refused) {
        assertThat(refused.getMessage()).isNotBlank();
      }
    }
  }
}
