package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.railyard.testing.ChildJvm;
import io.railyard.transport.Node.Source;
import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.memory.Arena;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;

final class EndpointTest extends NodeFixture {
  private static final int MIB = 1 << 20;

  @Test
  void smallPayloadsGoEagerlyOnlyWhereTcpIsAllowed() throws IOException {
    Node owner = node();
    Node anyLane = node();
    assertThat(anyLane.fetch(owner.address, Source.SERVING, 8000, 192)).isEqualTo("tcp");
    assertThat(anyLane.fetch(owner.address, Source.SERVING, 8000, 193)).isEqualTo("shm");
    assertThat(anyLane.scope.usage().bytes("tcp")).isEqualTo(Map.of("control", 8192L));
    assertThat(anyLane.scope.usage().connections()).isEqualTo(1);
    assertThat(node("lanes=^tcp").fetch(owner.address, Source.SERVING, 1)).isEqualTo("shm");
  }

  @Test
  void aRegionThatTheBestLaneCannotReadGoesToTheNext() throws IOException {
    Node owner = node();
    assertThat(node().fetch(owner.address, Source.OWN_BUFFER, MIB)).isEqualTo("cma");
    assertThat(node("lanes=^cma,verbs").fetch(owner.address, Source.OWN_BUFFER, MIB))
        .isEqualTo("tcp");
  }

  @Test
  void theRouteSaysWhyBetterLanesWerePassedOver() throws IOException {
    Endpoint.Route route =
        node("lanes=^cma").endpoint(node("lanes=cma,tcp").address).route().join();
    assertThat(route.lane()).isEqualTo("tcp");
    assertThat(route.files()).isEqualTo(FileAccess.OPEN);
    assertThat(route.passedOver())
        .containsEntry("shm", "the peer does not offer it")
        .containsEntry("cma", "not allowed by lanes");
  }

  @Test
  void noCommonLaneIsAnErrorThatGivesEveryReason() throws IOException {
    TransportException error =
        Node.failure(node("lanes=shm").endpoint(node("lanes=tcp").address).route());
    assertThat(error.reason()).isEqualTo(Reason.NO_LANE);
    assertThat(error)
        .hasMessageContainingAll("shm=the peer does not offer it", "tcp=not allowed by lanes");
  }

  @RepeatedTest(5)
  void bothSidesMayConnectAtOnce() throws IOException {
    Node a = node("lanes=tcp", "connections=3");
    Node b = node("lanes=tcp", "connections=3");
    List<CompletableFuture<String>> reads = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      Node asker = i % 2 == 0 ? a : b;
      reads.add(
          asker
              .endpoint((i % 2 == 0 ? b : a).address)
              .request(Node.PATTERN, Node.askFor(Source.SERVING, i, MIB))
              .thenCompose(message -> message.readInto(ByteBuffer.allocate(MIB))));
    }
    assertThat(reads.stream().map(CompletableFuture::join)).containsOnly("tcp");
    for (Node node : List.of(a, b)) {
      await().until(() -> node.scope.usage().connections() == 2 * (1 + 3));
      assertThat(node.scope.usage().bytes("tcp")).hasSize(3);
    }
  }

  @Test
  void theLeastRecentlyUsedIdleEndpointIsClosedAndReopensOnDemand() throws IOException {
    Node asker = node("endpoints=2");
    List<Node> peers = List.of(node(), node(), node());
    Message unread =
        asker
            .endpoint(peers.get(0).address)
            .request(Node.PATTERN, Node.askFor(Source.SERVING, 1, MIB))
            .join();
    asker.fetch(peers.get(1).address, Source.SERVING, MIB);
    asker.fetch(peers.get(2).address, Source.SERVING, MIB);

    await().until(() -> peers.get(1).scope.usage().connections() == 0);
    assertThat(unread.readInto(ByteBuffer.allocate(MIB)).join()).isEqualTo("shm");
    assertThat(asker.fetch(peers.get(1).address, Source.SERVING, MIB)).isEqualTo("shm");
    await().until(() -> asker.scope.usage().connections() == 2);
  }

  @Test
  void aCutControlConnectionFailsItsRequestsAndIsReopened() throws IOException {
    Node asker = node();
    WorkerProxy proxy = closing(new WorkerProxy(node().address));
    Endpoint endpoint = asker.endpoint(proxy.address());
    endpoint.route().join();
    CompletableFuture<Message> pending = endpoint.request(Node.NEVER, Node.nothing());
    proxy.cutAfter(0, 0);

    assertThat(Node.failure(endpoint.request(Node.HELD, Node.nothing())).reason())
        .isEqualTo(Reason.BROKEN);
    assertThat(Node.failure(pending).reason()).isEqualTo(Reason.BROKEN);
    assertThat(asker.fetch(proxy.address(), Source.SERVING, MIB)).isEqualTo("shm");
  }

  @Test
  void aSilentConnectionTimesOutNamingThePeerAndIsReplaced() throws IOException {
    Node asker = node("timeout=1s");
    WorkerProxy proxy = closing(new WorkerProxy(node().address));
    asker.endpoint(proxy.address()).route().join();
    proxy.stallAfter(0, 0);

    TransportException error =
        Node.failure(asker.endpoint(proxy.address()).request(Node.HELD, Node.nothing()));
    assertThat(error.reason()).isEqualTo(Reason.TIMEOUT);
    assertThat(error).hasMessage(proxy.address() + " did not answer within 1000 ms (timeout)");
    await().until(() -> asker.scope.usage().connections() == 0);
    assertThat(asker.fetch(proxy.address(), Source.SERVING, MIB)).isEqualTo("shm");
  }

  @Test
  void aHandlersFailureReachesTheAsker() throws IOException {
    Endpoint endpoint = node().endpoint(node().address);
    for (int i = 0; i < 20; i++) {
      TransportException error = Node.failure(endpoint.request(Node.FAIL, Node.nothing()));
      assertThat(error.reason()).isEqualTo(Reason.REJECTED);
      assertThat(error).hasMessageEndingWith("out of coal");
    }
    assertThat(Node.failure(endpoint.request(99, Node.nothing())))
        .hasMessageContaining("no handler for requests of type 99");
  }

  @Test
  void aPeerAtItsLeaseQuotaDelaysOnlyItself() throws IOException {
    Node owner = node("lease.quota=2");
    Endpoint greedy = node().endpoint(owner.address);
    Supplier<CompletableFuture<Message>> ask =
        () -> greedy.request(Node.PATTERN, Node.askFor(Source.SERVING, 1, MIB));
    List<Message> held = List.of(ask.get().join(), ask.get().join());
    CompletableFuture<Message> third = ask.get();

    assertThat(node().fetch(owner.address, Source.SERVING, MIB)).isEqualTo("shm");
    assertThat(third).isNotDone();
    held.get(0).close();
    assertThat(third.join().length()).isEqualTo(MIB);
  }

  @Test
  void tenThousandRequestsAtOnceAllEnd() throws IOException {
    Endpoint endpoint = node().endpoint(node().address);
    List<CompletableFuture<String>> replies =
        IntStream.range(0, 10_000)
            .mapToObj(i -> endpoint.request(Node.HELD, Node.nothing()).thenApply(m -> Node.text(m)))
            .toList();
    assertThat(replies.stream().map(CompletableFuture::join)).containsOnly("0 0");
  }

  @Test
  void aCancelledRequestGivesUpItsReplyAndItsOwnPayload() throws IOException {
    Node owner = node();
    Node asker = node();
    for (int i = 0; i < 50; i++) {
      Slice slice = asker.scope.arena().allocate(Budget.SERVING, MIB).join();
      List<CompletableFuture<Message>> requests =
          List.of(
              asker.endpoint(owner.address).request(Node.DIGEST, Payload.of(new byte[0], slice)),
              asker
                  .endpoint(owner.address)
                  .request(Node.PATTERN, Node.askFor(Source.SERVING, i, MIB)));
      requests.stream()
          .filter(request -> !request.cancel(false))
          .forEach(request -> request.join().close());
      asker.endpoint(owner.address).route().join();
    }
    await()
        .until(
            () ->
                Stream.of(owner, asker)
                    .allMatch(
                        n -> n.scope.usage().leases() == 0 && n.scope.usage().memoryUsed() == 0));
  }

  @Test
  void closingAWorkerFailsWhatIsUnderWayAndFreesItsMemory() throws IOException {
    Node asker = node();
    Endpoint endpoint = asker.endpoint(node().address);
    endpoint.route().join();
    CompletableFuture<Message> pending = endpoint.request(Node.NEVER, Node.nothing());
    try (Slice kept = asker.scope.arena().allocate(Budget.STORE, 100).join()) {
      asker.close();
      assertThat(Node.failure(pending).reason()).isEqualTo(Reason.BROKEN);
      assertThat(Node.failure(endpoint.request(Node.HELD, Node.nothing())).reason())
          .isIn(Reason.UNREACHABLE, Reason.TIMEOUT);
      assertThat(kept.bytes().putLong(0, 5).getLong(0)).isEqualTo(5);
    }
    assertThat(asker.scope.usage().memoryReserved()).isZero();
    assertThat(asker.scope.usage().attachments()).isZero();
  }

  @Test
  void everyThreadIsADaemon() throws IOException {
    node().fetch(node().address, Source.SERVING, MIB);
    assertThat(Thread.getAllStackTraces().keySet())
        .filteredOn(thread -> thread.getName().startsWith("railyard-"))
        .isNotEmpty()
        .allMatch(Thread::isDaemon);
  }

  @Test
  void aPayloadPastALimitIsRefusedAndItsSlicesAreFreed() throws IOException {
    Arena arena = node().scope.arena();
    Slice serving = arena.allocate(Budget.SERVING, 1).join();
    assertThatThrownBy(() -> Payload.of(new byte[Payload.MAX_HEADER + 1], serving))
        .hasMessageContaining("header holds at most");
    assertThatThrownBy(serving::bytes).hasMessage("the slice is closed");
    assertThatThrownBy(() -> Payload.of(new byte[0], arena.allocate(Budget.RECEIVING, 1).join()))
        .hasMessageContaining("receiving budget");
  }

  @Test
  void withoutNativeCallsTcpStillCarriesEverything() throws Exception {
    ProcessBuilder builder = ChildJvm.small(Node.class);
    builder.command().add(1, "-Dos.arch=unheard-of");
    NodeProcess plain = closing(new NodeProcess(builder));
    Node asker = node();
    assertThat(asker.fetch(plain.address, Source.SERVING, MIB)).isEqualTo("tcp");
    assertThat(asker.endpoint(plain.address).route().join().passedOver())
        .containsKeys("shm", "cma");
  }
}
