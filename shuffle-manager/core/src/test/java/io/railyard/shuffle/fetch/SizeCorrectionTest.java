package io.railyard.shuffle.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.transport.memory.FileAccess;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class SizeCorrectionTest extends FetchFixture {
  @ParameterizedTest
  @ValueSource(ints = {100, 10_000})
  void oneReplyCorrectsTheEstimatesOfItsOwnerAndOfThoseNotYetHeardFrom(int estimate)
      throws IOException {
    Site site = site();
    site.write(1, 1000, 1000, 1000);
    SizeCorrection shared = new SizeCorrection();
    BlockCursor first =
        new BlockCursor(listing(null, 1, estimate, estimate, estimate), Site.SHUFFLE, 0, 3, shared);
    BlockCursor second = first.over(listing(null, 2, 2 * estimate, 2 * estimate, 2 * estimate));
    assertThat(second.bytesBefore(3)).isEqualTo(6L * estimate);

    ByteBuffer bytes = ByteBuffer.allocate(1500);
    var request = first.request(3, bytes.capacity(), FileAccess.NONE);
    FetchReply reply = site.fetcher().local().copy(request, bytes);
    assertThat(first.accept(request, reply, bytes.flip(), bytes.capacity())).hasSize(1);

    assertThat(first.bytesBefore(3)).isEqualTo(2000);
    assertThat(second.bytesBefore(3)).isEqualTo(6000);
    assertThat(second.typicalBlock()).isEqualTo(2000);
  }
}
