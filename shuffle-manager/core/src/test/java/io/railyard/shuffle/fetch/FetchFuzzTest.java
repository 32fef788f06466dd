package io.railyard.shuffle.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.shuffle.protocol.Pieces;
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
          Site.SHUFFLE, 0, 3, 1, 0, 1 << 20, (byte) 0, FileAccess.NONE, new long[] {1, 1});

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

  @Test
  void aReplyIsRefusedOrAccountsForEveryByte() {
    ByteBuffer bytes = ByteBuffer.wrap(Site.block(1, 0, 30));
    List<FetchReply.Piece> pieces =
        List.of(
            new FetchReply.Piece(0, 0, 10, Pieces.checksum(bytes, 0, 10)),
            new FetchReply.Piece(0, 1, 20, Pieces.checksum(bytes, 10, 20)));
    Fuzzer.run(
        List.of(
            new FetchReply.Blocks(true, true, 0, pieces).encode(),
            new FetchReply.Lost(0, "gone").encode()),
        input -> {
          BlockCursor cursor =
              new BlockCursor(
                  FetchFixture.listing(null, 1, 10, 20), Site.SHUFFLE, 0, 2, new SizeCorrection());
          List<PieceGroup> parts =
              cursor.accept(
                  cursor.request(2, 1 << 20, FileAccess.NONE),
                  FetchReply.decode(ByteBuffer.wrap(input)),
                  bytes,
                  1 << 20);
          assertThat(parts).hasSize(1);
          parts.get(0).verify(cursor.owner());
          assertThat(parts.get(0).blockEnds()).containsExactly(10, 30);
        },
        IOException.class);
  }
}
