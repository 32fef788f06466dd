package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class TcpLaneTest extends RemoteLaneContract {
  @Override
  String lane() {
    return "tcp";
  }

  @Override
  boolean oneSided() {
    return false;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void startsWithOneConnectionAndStripesBulkOverTheRest(int connections) throws IOException {
    Node asker = closing(new Node(settings("connections=" + connections)));
    asker.endpoint(owner).route().join();
    assertThat(asker.scope.usage().connections()).isEqualTo(1);

    asker.fetch(owner, Node.Source.SERVING, 4 * MIB);
    assertThat(asker.scope.usage().connections()).isEqualTo(1 + connections);
    assertThat(asker.scope.usage().bytes("tcp").values())
        .hasSize(connections)
        .containsOnly(4L * MIB / connections);
  }

  @Test
  void sendsAFileInPlaceAndSurvivesItsShrinking(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("data");
    Supplier<CompletableFuture<String>> read = readsInPlaceUntilItShrinks(file);
    Files.write(file, new byte[MIB]);
    assertThat(read.get().join()).isEqualTo("tcp");
  }

  @Test
  void aCutConnectionMovesItsStripeToAnother() throws IOException {
    WorkerProxy proxy = closing(new WorkerProxy(owner));
    reader.fetch(proxy.address(), Node.Source.SERVING, MIB);
    proxy.cutAfter(1, 100_000);

    assertThat(reader.fetch(proxy.address(), Node.Source.SERVING, 4 * MIB)).isEqualTo("tcp");
    assertThat(proxy.struck()).isEqualTo(1);
    assertThat(reader.scope.usage().failovers()).isEqualTo(1);

    reader.fetch(proxy.address(), Node.Source.SERVING, MIB);
    assertThat(reader.scope.usage().connections()).isEqualTo(3);
  }

  @Test
  void controlMessagesPassBulkDataAndAStuckSendIsGivenUp() throws IOException {
    Node server = closing(new Node(settings("lease.timeout=1s", "memory=256m")));
    Node asker = closing(new Node(settings("memory=512m")));
    WorkerProxy proxy = closing(new WorkerProxy(server.address));
    asker.fetch(proxy.address(), Node.Source.SERVING, MIB);
    proxy.stallAfter(1, 0);
    proxy.stallAfter(2, 0);

    try (Slice target = asker.scope.arena().allocate(Budget.RECEIVING, 16 * MIB).join()) {
      CompletableFuture<String> stuck =
          lease(asker, proxy.address(), 8 * MIB, 8 * MIB).readInto(target);
      assertThat(held(asker, proxy.address())).isNotEmpty();
      await()
          .until(
              () ->
                  server.scope.usage().connections() == 1
                      && server.scope.usage().memoryUsed() == 0);
      assertThat(stuck).isNotDone();
    }
  }
}
