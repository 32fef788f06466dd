package io.railyard.shuffle.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.railyard.transport.memory.FileAccess;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.Size;

final class FetchCodecTest {
  @Property(seed = "21", tries = 200)
  void aRequestSurvivesEncoding(
      @ForAll int shuffle,
      @ForAll @IntRange(max = 1 << 24) int start,
      @ForAll @LongRange(max = 1 << 30) long piece,
      @ForAll @IntRange(min = 1) int maxBytes,
      @ForAll FileAccess files,
      @ForAll @Size(min = 1, max = 50) long[] maps)
      throws IOException {
    int[] starts = Arrays.stream(maps).mapToInt(map -> start + (int) (map & 0xFF)).toArray();
    int[] ends = Arrays.stream(starts).map(first -> first + 1 + first % 9).toArray();
    FetchRequest request =
        new FetchRequest(shuffle, piece * Pieces.PIECE, files, maps, starts, ends);
    assertThat(FetchRequest.decode(ByteBuffer.wrap(request.encode())))
        .usingRecursiveComparison()
        .isEqualTo(request);
    for (Credit credit :
        List.of(new Credit(piece, maxBytes, request), new Credit(~piece, maxBytes, null))) {
      assertThat(Credit.decode(ByteBuffer.wrap(credit.encode())))
          .usingRecursiveComparison()
          .isEqualTo(credit);
    }
  }

  @Property(seed = "22", tries = 200)
  void aReplySurvivesEncoding(
      @ForAll boolean complete,
      @ForAll boolean written,
      @ForAll long offset,
      @ForAll @Size(max = 50) long[] numbers)
      throws IOException {
    List<FetchReply.Piece> pieces =
        Arrays.stream(numbers)
            .mapToObj(n -> new FetchReply.Piece((int) n, (int) (n >> 8), n, (int) (n >> 32)))
            .toList();
    for (FetchReply reply :
        List.of(
            new FetchReply.Blocks(complete, written, offset, pieces),
            new FetchReply.Lost(numbers.length, "é " + complete))) {
      assertThat(FetchReply.decode(ByteBuffer.wrap(reply.encode()))).isEqualTo(reply);
      for (CreditReply numbered :
          List.of(
              new CreditReply.Next(numbers.length, reply),
              CreditReply.Unused.BUSY,
              CreditReply.Unused.BUSY_SERVING,
              CreditReply.Unused.UNKNOWN)) {
        assertThat(CreditReply.decode(ByteBuffer.wrap(numbered.encode()))).isEqualTo(numbered);
      }
    }
  }

  @Property(seed = "23", tries = 2000)
  void anyBytesDecodeOrAreCalledMalformed(@ForAll @Size(max = 64) byte[] bytes) {
    List<Callable<Object>> decoders =
        List.of(
            () -> FetchRequest.decode(ByteBuffer.wrap(bytes)),
            () -> Credit.decode(ByteBuffer.wrap(bytes)),
            () -> CreditReply.decode(ByteBuffer.wrap(bytes)),
            () -> FetchReply.decode(ByteBuffer.wrap(bytes)));
    for (Callable<Object> decoder : decoders) {
      Throwable thrown = catchThrowable(decoder::call);
      if (thrown != null) {
        assertThat(thrown)
            .isInstanceOf(IOException.class)
            .hasMessageStartingWith("malformed fetch");
      }
    }
  }
}
