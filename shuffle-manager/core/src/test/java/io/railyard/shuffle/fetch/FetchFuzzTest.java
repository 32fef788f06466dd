package io.railyard.shuffle.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.transport.Fuzzer;
import io.railyard.transport.memory.FileAccess;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class FetchFuzzTest {
  private static final FetchRequest REQUEST =
      new FetchRequest(
          Site.SHUFFLE, 0, FileAccess.NONE, new long[] {1, 1}, new int[] {1, 0}, new int[] {3, 3});

  @Test
  void aRequestGetsThisShufflesBlocksOrNothing(@TempDir Path folder) throws IOException {
    try (Site owner = new Site(folder)) {
      owner.write(1, 10, 20, 30);
      Fuzzer.run(
          List.of(REQUEST.encode()),
          input -> {
            FetchRequest request = FetchRequest.decode(ByteBuffer.wrap(input));
            ByteBuffer sent = ByteBuffer.allocate(4096);
            owner.server.copy(request, sent);
            if (request.shuffleId() != Site.SHUFFLE
                || Arrays.stream(request.mapIds()).noneMatch(map -> map == 1)) {
              assertThat(sent.position()).isZero();
            }
          },
          IOException.class);
      assertThat(owner.files()).containsExactly("3_1.data", "3_1.index");
    }
  }
}
