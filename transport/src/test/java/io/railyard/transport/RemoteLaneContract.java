package io.railyard.transport;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.testing.Signals;
import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a lane between processes must do besides. */
abstract class RemoteLaneContract extends LaneContract {
  private NodeProcess alsoOnTcp;

  @AfterAll
  void stopSecondOwner() {
    if (alsoOnTcp != null) {
      alsoOnTcp.close();
    }
  }

  abstract boolean oneSided();

  /** The kind of window whose 64-bit add this lane does without the owner, if any. */
  Optional<Window.Atomics> ownAtomics() {
    return Optional.empty();
  }

  /** Settings under which every connection to an owner reaches that mechanism. */
  String[] ownAtomicsSettings(String... more) throws IOException {
    return settings(more);
  }

  @ParameterizedTest
  @EnumSource(Window.Atomics.class)
  void noAddIsLostBetweenThisLaneTcpAndTheOwnerItself(Window.Atomics atomics) throws IOException {
    if (alsoOnTcp == null) {
      alsoOnTcp = new NodeProcess(settings("lanes=tcp," + lane()));
    }
    WorkerAddress host = alsoOnTcp.address;
    Node overTcp = node("lanes=tcp");
    reader.tell(host, "open " + atomics).join();
    List<RemoteWindow> windows =
        List.of(reader.endpoint(host).window("w"), overTcp.endpoint(host).window("w"));
    windows.forEach(window -> window.atomicLong(0, Atomic.add(0)).join());

    List<CompletableFuture<?>> all = new ArrayList<>(List.of(overTcp.tell(host, "add 200")));
    for (int i = 0; i < 100; i++) {
      for (RemoteWindow window : windows) {
        all.add(window.atomicLong(0, Atomic.add(1)));
        all.add(window.atomicInt(4, Atomic.add(1)));
      }
    }
    all.forEach(CompletableFuture::join);
    assertThat(windows.get(0).atomicLong(0, Atomic.add(0)).join()).isEqualTo(200L << 32 | 400);
    reader.tell(host, "close").join();
  }

  @Test
  void workOnAStoppedOwnerFinishesExactlyIfTheLaneIsOneSided() throws Exception {
    NodeProcess stopped = closing(new NodeProcess(ownAtomicsSettings("lease.timeout=60s")));
    Node asker = closing(new Node(settings(oneSided() ? "timeout=60s" : "timeout=3s")));
    assertThat(asker.fetch(stopped.address, Node.Source.STORE, MIB)).isEqualTo(lane());
    asker.tell(stopped.address, "open " + ownAtomics().orElse(Window.Atomics.PROCESSOR)).join();
    RemoteWindow window = asker.endpoint(stopped.address).window("w");
    window.atomicLong(0, Atomic.swap(41)).join();
    Message message = lease(asker, stopped.address, 3 * MIB);
    Signals.freeze(stopped.pid());

    ByteBuffer target = ByteBuffer.allocate(3 * MIB);
    CompletableFuture<String> read = message.readInto(target);
    if (oneSided()) {
      assertThat(read.join()).isEqualTo(lane());
      assertThat(target).isEqualTo(ByteBuffer.wrap(Node.bytes(7, 3 * MIB)));
      try (Slice source = asker.filled(1, 1000)) {
        assertThat(window.put(8, source).join()).isEqualTo(lane());
      }
      ownAtomics()
          .ifPresent(kind -> assertThat(window.atomicLong(0, Atomic.add(1)).join()).isEqualTo(41));
    } else {
      assertThat(Node.failure(read).reason()).isEqualTo(Reason.TIMEOUT);
    }
    assertThat(Signals.isFrozen(stopped.pid())).isTrue();
  }

  @Test
  void aReadFromADeadOwnerFailsAndLeavesNothingAttached() throws Exception {
    NodeProcess doomed = closing(new NodeProcess(settings()));
    Node asker = closing(new Node(settings()));
    Message message = lease(asker, doomed.address, MIB);
    CompletableFuture<Message> pending =
        asker.endpoint(doomed.address).request(Node.NEVER, Node.nothing());
    doomed.kill();

    assertThat(Node.failure(pending).reason()).isIn(Reason.BROKEN, Reason.UNREACHABLE);
    await().until(() -> asker.scope.usage().connections() == 0);
    assertThat(Node.failure(message.readInto(ByteBuffer.allocate(MIB))).reason())
        .isEqualTo(Reason.BROKEN);
    await()
        .until(
            () -> asker.scope.usage().attachments() == 0 && asker.scope.usage().memoryUsed() == 0);
  }

  @Test
  void aReaderThatLeavesGivesItsLeasesBack() throws IOException {
    try (Node leaver = new Node(settings())) {
      assertThat(lease(leaver, owner, MIB).length()).isEqualTo(MIB);
      assertThat(held(reader, owner)).isEqualTo("1 " + MIB);
    }
    await().until(() -> held(reader, owner).equals("0 0"));
  }

  /** Reads a file that the owner never copies, then shrinks it. Returns what reads it again. */
  Supplier<CompletableFuture<String>> readsInPlaceUntilItShrinks(Path file) throws IOException {
    Files.write(file, Node.bytes(5, MIB));
    Node server = closing(new Node(settings()));
    server.scope.handle(
        100,
        request -> {
          try (Slice whole = server.scope.registrations().acquire(file)) {
            return completedFuture(Payload.of(new byte[0], whole.share(10, MIB - 10)));
          }
        });
    Endpoint endpoint = reader.endpoint(server.address);
    ByteBuffer target = ByteBuffer.allocate(MIB - 10);
    Supplier<CompletableFuture<String>> read =
        () ->
            endpoint.request(100, Node.nothing()).thenCompose(message -> message.readInto(target));
    assertThat(endpoint.route().join().files()).isEqualTo(FileAccess.OPEN);
    assertThat(read.get().join()).isEqualTo(lane());
    assertThat(target).isEqualTo(ByteBuffer.wrap(Node.bytes(5, MIB), 10, MIB - 10));

    Files.write(file, new byte[100]);
    assertThat(Node.failure(read.get())).hasMessageContaining("truncated");
    return read;
  }
}
