package io.railyard.transport;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Gpu;
import io.railyard.transport.memory.PosingGpu;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith({Rdma.class, Gpus.class})
final class GpuVerbsTest extends NodeFixture {
  private static final int ON_GPU = 100;
  private static final int ON_HOST = 101;

  @Test
  void rdmaCarriesWhatIsStagedFromOneGpuToAnother() throws IOException {
    String[] settings = Gpus.with("lanes=verbs", "gpu.direct=false");
    Node server = node(settings);
    Node reader = node(settings);
    int length = (5 << 20) + 3;
    try (Slice target = reader.scope.gpu().allocateTarget(length)) {
      assertThat(
              reader
                  .endpoint(server.address)
                  .request(Node.PATTERN, Node.askFor(Node.Source.STORE, 1, length))
                  .thenCompose(message -> message.readInto(target))
                  .join())
          .isEqualTo("verbs");
      ByteBuffer seen = ByteBuffer.allocate(length);
      target.copyTo(0, seen);
      assertThat(seen.flip().mismatch(ByteBuffer.wrap(Node.bytes(1, length)))).isEqualTo(-1);
    }
    assertThat(List.of(server.scope.usage().stagedBytes(), reader.scope.usage().stagedBytes()))
        .containsOnly((long) length);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDirectReadThatFailsIsStagedOverVerbsAndHostReadsNeverNotice(boolean readable)
      throws IOException {
    String[] settings = Gpus.with("lanes=verbs,tcp", "lease.timeout=2min");
    Node server = node(settings);
    Node reader = node(settings);
    assertThat(reader.endpoint(server.address).route().join().lane()).isEqualTo("verbs");
    byte[] bytes = Node.bytes(2, 1 << 20);
    Lane verbs =
        server
            .endpoint(reader.address)
            .withSession(session -> completedFuture(session.scope()))
            .join()
            .lanes()
            .all()
            .stream()
            .filter(lane -> lane.id() == LaneId.VERBS)
            .findAny()
            .orElseThrow();
    Slice onGpu = closing(new PosingGpu(verbs, readable).holding(Gpu.open("0"), bytes));
    server.scope.handle(ON_GPU, request -> completedFuture(Payload.of(new byte[0], onGpu.share())));
    server.scope.handle(
        ON_HOST, request -> completedFuture(Payload.of(new byte[0], server.filled(2, 1 << 20))));

    List<CompletableFuture<String>> reads = new ArrayList<>();
    for (int round = 0; round < 3; round++) {
      for (int type : List.of(ON_HOST, ON_GPU, ON_HOST)) {
        Slice target = closing(reader.scope.arena().allocate(Budget.RECEIVING, 1 << 20).join());
        reads.add(
            reader
                .endpoint(server.address)
                .request(type, Node.nothing())
                .thenCompose(message -> message.readInto(target))
                .thenApply(lane -> target.bytes().equals(ByteBuffer.wrap(bytes)) ? lane : "wrong"));
      }
      assertThat(reads).map(CompletableFuture::join).containsOnly("verbs");
    }
    assertThat(server.scope.usage().stagedBytes()).isEqualTo(readable ? 0 : 3 << 20);
    assertThat(reader.scope.usage().failovers()).isEqualTo(readable ? 0 : 1);
  }
}
