package io.railyard.transport.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.transport.Fuzzer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class FrameFuzzTest {
  private static final List<Frame> FRAMES =
      LongStream.range(0, 4).mapToObj(FrameCodecTest::frames).flatMap(List::stream).toList();

  @Test
  void aFrameIsRefusedOrSurvivesAnotherEncoding() {
    Fuzzer.run(
        FRAMES.stream().map(frame -> Fuzzer.bytes(FrameCodec.encode(frame).position(4))).toList(),
        input -> {
          ByteBuffer once = FrameCodec.encode(FrameCodec.decode(ByteBuffer.wrap(input)));
          assertThat(FrameCodec.decode(once.position(4)))
              .hasSameClassAs(FrameCodec.decode(ByteBuffer.wrap(input)));
        },
        ProtocolException.class);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anAuthenticatedStreamYieldsOnlyFramesThatWereSent(boolean encrypt) {
    AesGcm seal = encrypt ? new AesGcm(new byte[32]) : null;
    Envelope envelope = new Envelope(seal);
    List<Frame> sent = FrameCodecTest.frames(1).subList(7, 11);
    ByteBuffer stream = ByteBuffer.allocate(4096);
    sent.forEach(frame -> stream.put(envelope.wrap(FrameCodec.encode(frame))));
    Fuzzer.run(
        List.of(Fuzzer.bytes(stream.flip())),
        input -> {
          List<Frame> received = new ArrayList<>();
          FrameReader reader = new FrameReader();
          reader.trust(new Envelope(seal));
          try {
            reader.feed(ByteBuffer.wrap(input), received::add);
          } finally {
            assertThat(sent).containsAll(received);
            if (encrypt) {
              assertThat(received)
                  .as("no replay, no other order")
                  .isEqualTo(sent.subList(0, received.size()));
            }
          }
        },
        ProtocolException.class);
  }
}
