package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.testing.Proxy;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.transfer.PayloadCipher;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class EncryptionTest extends NodeFixture {
  private static final int MIB = 1 << 20;

  private Node encrypting(String... more) throws IOException {
    return node(
        Stream.concat(Stream.of("encrypt=true", "cma.ptracer=true"), Stream.of(more))
            .toArray(String[]::new));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRecordingShowsHeadersAndPayloadsOnlyWithoutIt(boolean encrypt) throws IOException {
    WorkerProxy proxy = closing(new WorkerProxy(node("encrypt=" + encrypt).address));
    proxy.record(true);
    Node asker = node("encrypt=" + encrypt, "lanes=tcp");
    List<byte[]> secrets =
        new ArrayList<>(
            List.of("SERVING".getBytes(UTF_8), "pattern".getBytes(UTF_8), "pid:[".getBytes(UTF_8)));
    for (int length : new int[] {100, MIB}) {
      assertThat(asker.fetch(proxy.address(), Node.Source.SERVING, length)).isEqualTo("tcp");
      secrets.add(Node.bytes(Arrays.hashCode(new int[] {length}), 32));
    }
    Node.text(
        asker
            .endpoint(proxy.address())
            .request(Node.DIGEST, Payload.of(new byte[0], asker.filled(3, MIB)))
            .join());
    asker.tell(proxy.address(), "open PROCESSOR").join();
    try (Slice source = asker.filled(4, 100_000)) {
      asker.endpoint(proxy.address()).window("w").put(0, source).join();
    }
    secrets.addAll(List.of(Node.bytes(3, 32), Node.bytes(4, 32)));
    assertThat(secrets.stream().map(proxy::saw)).containsOnly(!encrypt);
    assertThat(proxy.saw(Node.SECRET)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "cma", "tcp"})
  void everyLaneCarriesEverySizeAndShape(String lane) throws IOException {
    Node server = encrypting();
    Node asker = encrypting("lanes=" + lane, "memory=8m");
    List<int[]> shapes =
        List.of(
            new int[] {1},
            new int[] {PayloadCipher.RECORD},
            new int[] {0, PayloadCipher.RECORD - 1, 0, 2, 0},
            new Random(1).ints(1500, 0, 3000).toArray(),
            new int[] {4 * MIB, 3 * MIB + 1, 4 * MIB});
    for (int[] lengths : shapes) {
      assertThat(asker.fetch(server.address, Node.Source.STORE, lengths)).isEqualTo(lane);
    }
    await().until(() -> server.scope.usage().memoryUsed() + asker.scope.usage().memoryUsed() == 0);
  }

  @Test
  void theSameBytesNeverLookTheSameTwice() throws IOException {
    Node server = encrypting();
    Set<ByteBuffer> seen = new HashSet<>();
    Node first = encrypting();
    for (Node asker : List.of(first, first, encrypting())) {
      try (Message unread =
          asker
              .endpoint(server.address)
              .request(Node.PATTERN, Node.askFor(Node.Source.SERVING, 1, MIB))
              .join()) {
        assertThat(unread.length()).isEqualTo(MIB);
      }
      await().until(() -> server.scope.usage().memoryUsed() == 0);
      // The allocator hands the same memory out again, with the encrypted copy still in it.
      try (Slice copy = server.scope.arena().allocateCopy(MIB).join().get(0)) {
        seen.add(ByteBuffer.allocate(64).put(copy.bytes().limit(64)).flip());
      }
    }
    assertThat(seen).hasSize(3).doesNotContain(ByteBuffer.wrap(Node.bytes(1, 64)));
  }

  @Test
  void aChangedPayloadIsVoidAndNeverReachesItsTarget() throws IOException {
    WorkerProxy proxy = closing(new WorkerProxy(encrypting().address));
    Node asker = encrypting("lanes=tcp");
    proxy.flipAfter(Proxy.ANY, MIB / 2);
    ByteBuffer target = ByteBuffer.allocate(MIB);
    TransportException error =
        Node.failure(
            asker
                .endpoint(proxy.address())
                .request(Node.PATTERN, Node.askFor(Node.Source.SERVING, 1, MIB))
                .thenCompose(message -> message.readInto(target)));
    assertThat(error)
        .returns(TransportException.Reason.VOID, TransportException::reason)
        .hasMessageContaining("changed on the way");
    assertThat(target).isEqualTo(ByteBuffer.allocate(MIB));
    assertThat(asker.fetch(proxy.address(), Node.Source.SERVING, MIB)).isEqualTo("tcp");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFlippedByteAnywhereInAControlFrameBreaksTheConnectionAtOnce(boolean encrypt)
      throws IOException {
    WorkerProxy proxy = closing(new WorkerProxy(node("encrypt=" + encrypt).address));
    Endpoint endpoint = node("encrypt=" + encrypt).endpoint(proxy.address());
    endpoint.route().join();
    long before = proxy.forwarded();
    Node.text(endpoint.request(Node.HELD, Node.nothing()).join());
    long length = proxy.forwarded() - before;
    for (int at = 0; at < length; at++) {
      endpoint.route().join();
      proxy.flipAfter(Proxy.ANY, at);
      assertThat(Node.failure(endpoint.request(Node.HELD, Node.nothing())))
          .hasMessageContaining("damaged on the way");
    }
    assertThat(proxy.struck()).isEqualTo(length).isGreaterThan(20);
  }

  @ParameterizedTest
  @CsvSource({"true,connecting", "false,listening"})
  void neitherSideTalksToOneThatDiffers(boolean dialler, String side) throws IOException {
    assertThat(
            Node.failure(
                node("encrypt=" + dialler).endpoint(node("encrypt=" + !dialler).address).route()))
        .hasMessageContaining("only the " + side + " side encrypts");
  }

  @Test
  void aPayloadPastTheSealedMemoryIsRefusedAndFreed() throws IOException {
    Node server = encrypting("memory=8m");
    assertThat(
            Node.failure(
                encrypting()
                    .endpoint(server.address)
                    .request(Node.PATTERN, Node.askFor(Node.Source.OWN_BUFFER, 1, 2 * MIB))))
        .hasMessageContaining("an encrypted payload holds at most 1048576 bytes");
    assertThat(server.scope.usage().memoryUsed()).isZero();
  }

  @Test
  void payloadsOfSeveralSlabsNeverWaitOnEachOther() throws IOException {
    Node server = encrypting("memory=8m");
    Endpoint endpoint = encrypting().endpoint(server.address);
    List<CompletableFuture<String>> reads =
        IntStream.range(0, 40)
            .mapToObj(
                i ->
                    endpoint
                        .request(Node.PATTERN, Node.askFor(Node.Source.OWN_BUFFER, i, MIB - i))
                        .thenCompose(message -> message.readInto(ByteBuffer.allocate(MIB))))
            .toList();
    assertThat(reads.stream().map(CompletableFuture::join)).containsOnly("shm");
  }

  @Test
  void theOwnerWorksAWindowForItsPeers() throws IOException {
    Node server = encrypting();
    Node asker = encrypting();
    asker.tell(server.address, "open DEVICE").join();
    RemoteWindow window = asker.endpoint(server.address).window("w");
    try (Slice source = asker.filled(4, 100_000);
        Slice seen = asker.scope.arena().allocate(Budget.RECEIVING, 100_000).join()) {
      window.put(8, source).join();
      window.get(8, seen).join();
      assertThat(seen.bytes()).isEqualTo(source.bytes());
    }
    assertThat(server.scope.usage().bytes()).isEqualTo(Map.of("shm", 100_000L));
    window.atomicLong(0, Atomic.add(5)).join();
    assertThat(window.atomicLong(0, Atomic.add(1)).join()).isEqualTo(5);
  }
}
