package io.railyard.shuffle.fetch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.memory.FileAccess;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.UUID;
import org.junit.jupiter.api.Test;

final class ForeignFetchTest {
  private static final WorkerAddress SERVICE = new WorkerAddress(new UUID(0, 0), "127.0.0.1", 1);

  /** A released service's reply: all of map 0, partition 0, in 10 bytes with a checksum of 0. */
  private static final String REPLY =
      "000101" + "0000000000000000" + "00000000" + "00000000" + "000000000000000a" + "00000000";

  private static PieceGroup acceptOnlyTheSecond(OwnerBlocks blocks) throws IOException {
    blocks.add(1, 0, 10);
    blocks.add(2, 0, 10);
    BlockCursor cursor =
        new BlockCursor(
            blocks.only(BitSet.valueOf(new long[] {0b10})), 0, 0, 1, new SizeCorrection());
    PieceGroup part =
        cursor
            .accept(
                cursor.request(1, 1 << 20, FileAccess.NONE),
                FetchReply.decode(ByteBuffer.wrap(HexFormat.of().parseHex(REPLY))),
                ByteBuffer.wrap(Site.block(2, 0, 10)),
                1 << 20)
            .get(0);
    part.verify(cursor.owner());
    return part;
  }

  @Test
  void someOfTheForeignBlocksNeedNoChecksumEither() throws IOException {
    assertThat(acceptOnlyTheSecond(OwnerBlocks.foreign("service", SERVICE, 2)).blockEnds())
        .containsExactly(10);
  }

  @Test
  void anyOtherBlockDoes() {
    assertThatThrownBy(() -> acceptOnlyTheSecond(new OwnerBlocks("owner", SERVICE, 2)))
        .hasMessageContaining("its checksum fails");
  }
}
