package io.railyard.shuffle.fetch.lane;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.shuffle.fetch.Site;
import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.blocks.SizeCorrection;
import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.Pieces;
import io.railyard.transport.Fuzzer;
import io.railyard.transport.memory.FileAccess;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class ReplyParserTest {
  private static BlockCursor cursor(SizeCorrection shared, int... estimates) {
    OwnerBlocks listed = new OwnerBlocks("owner", null, estimates.length);
    IntStream.range(0, estimates.length).forEach(p -> listed.add(1, p, estimates[p]));
    return new BlockCursor(listed, 0, shared);
  }

  private static List<PieceGroup> accept(BlockCursor cursor, FetchReply reply, ByteBuffer bytes)
      throws IOException {
    List<PieceGroup> groups =
        ReplyParser.request(cursor, Long.MAX_VALUE, FileAccess.NONE).accept(reply, bytes, 1 << 20);
    for (PieceGroup group : groups) {
      group.verify(cursor.owner());
    }
    return groups;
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
        input ->
            assertThat(
                    accept(
                        cursor(new SizeCorrection(), 10, 20),
                        FetchReply.decode(ByteBuffer.wrap(input)),
                        bytes))
                .singleElement()
                .satisfies(group -> assertThat(group.blockEnds()).containsExactly(10, 30)),
        IOException.class);
  }

  @Test
  void onlyBlocksThatTheEngineChecksMayComeWithoutChecksums() throws IOException {
    FetchReply zeros =
        new FetchReply.Blocks(true, true, 0, List.of(new FetchReply.Piece(0, 1, 10, 0)));
    ByteBuffer bytes = ByteBuffer.wrap(Site.block(1, 1, 10));
    BitSet second = BitSet.valueOf(new long[] {0b10});
    BlockCursor both = cursor(new SizeCorrection(), 10, 10);
    assertThatThrownBy(() -> accept(both.over(both.owner().only(second)), zeros, bytes))
        .hasMessageContaining("its checksum fails");
    both.owner().markCheckedByEngine();
    assertThat(accept(both.over(both.owner().only(second)), zeros, bytes).get(0).blockEnds())
        .containsExactly(10);
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 10_000})
  void oneReplyCorrectsTheEstimatesOfItsOwnerAndOfThoseNotYetHeardFrom(int estimate)
      throws IOException {
    SizeCorrection shared = new SizeCorrection();
    BlockCursor first = cursor(shared, estimate, estimate, estimate);
    BlockCursor second = cursor(shared, 2 * estimate, 2 * estimate, 2 * estimate);
    assertThat(second.bytesBefore(3)).isEqualTo(6L * estimate);

    ByteBuffer bytes = ByteBuffer.allocate(1000);
    FetchReply.Piece piece = new FetchReply.Piece(0, 0, 1000, Pieces.checksum(bytes, 0, 1000));
    assertThat(accept(first, new FetchReply.Blocks(false, true, 0, List.of(piece)), bytes))
        .hasSize(1);
    assertThat(first.bytesBefore(3)).isEqualTo(2000);
    assertThat(second.bytesBefore(3)).isEqualTo(6000);
    assertThat(second.typicalBlock()).isEqualTo(2000);
  }
}
