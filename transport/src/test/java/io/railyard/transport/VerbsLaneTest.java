package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.railyard.transport.Node.Source;
import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.StaleKeyException;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Deadline;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Needs an RDMA device. {@code integration-tests/verbs-tests} runs it on Soft-RoCE. */
@ExtendWith(Rdma.class)
final class VerbsLaneTest extends RemoteLaneContract {
  @Override
  String lane() {
    return "verbs";
  }

  @Override
  boolean oneSided() {
    return true;
  }

  @Override
  Optional<Window.Atomics> ownAtomics() {
    return Optional.of(Window.Atomics.DEVICE);
  }

  @Override
  String[] ownAtomicsSettings(String... more) throws IOException {
    return Stream.concat(
            Stream.of(settings(more)), Stream.of("verbs.devices=" + Rdma.devices().get(0)))
        .toArray(String[]::new);
  }

  @Test
  void readsTheOwnersOwnBuffers() {
    assertThat(reader.fetch(owner, Source.OWN_BUFFER, MIB, 17)).isEqualTo("verbs");
  }

  @Test
  void stripesOverTwoDevices() throws IOException {
    assumeTrue(Rdma.devices().size() > 1, "the host has one RDMA device");
    Rdma.awaitRails(reader, owner, 2);
  }

  @Test
  void usesTheDevicesAndClassesThatItIsGivenAndSplitsALongRead() throws IOException {
    List<String> devices = Rdma.devices();
    String last = devices.get(devices.size() - 1);
    Node server =
        node(
            settings(
                "memory=320m", "verbs.relaxed.ordering=true", "verbs.devices=" + devices.get(0)));
    Node asker =
        node(
            settings(
                "memory=320m",
                "connections=1",
                "verbs.devices= " + last.toUpperCase(Locale.ROOT) + ":1",
                "verbs.relaxed.ordering=true",
                "verbs.service.level=1",
                "verbs.traffic.class=104"));
    assertThat(asker.fetch(server.address, Source.SERVING, 9 * MIB)).isEqualTo("verbs");
    assertThat(asker.scope.usage().bytes("verbs")).containsOnlyKeys(last + ":1");
  }

  @ParameterizedTest
  @CsvSource({
    "verbs.devices=mlx9_9,mlx9_9 was not found; the host's devices are [",
    "verbs.gid.index=255,the port has no GID at index 255"
  })
  void aPinThatMatchesNothingTurnsTheLaneOffAndSaysWhy(String setting, String reason)
      throws IOException {
    assertThat(Node.failure(node(settings(setting)).endpoint(owner).route()))
        .hasMessageContaining(reason);
  }

  @Test
  void aStaleKeyVoidsTheReadAndTheLaneCarriesOn() throws IOException {
    Node hasty = node(settings("lease.timeout=2s"));
    Message late =
        reader
            .endpoint(hasty.address)
            .request(Node.PATTERN, Node.askFor(Source.STORE, 1, MIB))
            .join();
    await().until(() -> hasty.scope.usage().memoryReserved() == 0);

    TransportException error = Node.failure(late.readInto(ByteBuffer.allocate(MIB)));
    assertThat(error.reason()).isEqualTo(Reason.VOID);
    assertThat(error).rootCause().hasMessageContaining("status 10 (remote access error)");
    assertThat(reader.fetch(hasty.address, Source.SERVING, 1000)).isEqualTo("verbs");
    assertThat(reader.scope.usage().failovers()).isZero();
  }

  @ParameterizedTest
  @EnumSource(Budget.class)
  void theDeviceRefusesToWriteTheArenaOrToReadWhatWasReceived(Budget budget) throws IOException {
    Node server = node(settings());
    Message any =
        reader
            .endpoint(server.address)
            .send(Node.HELD, Payload.of(new byte[0]), Duration.ofMinutes(2))
            .join();
    Link link = any.session().laneSelector().select(lane -> true).join().link;
    Deadline deadline = Deadline.after(Duration.ofSeconds(60));
    try (any;
        Slice theirs = server.scope.arena().allocate(budget, 64).join();
        Slice ours = reader.filled(1, 64)) {
      RemoteRegion region = theirs.region().remote();
      CompletableFuture<Long> read = link.rails(false).join().get(0).readWord(region, 0, deadline);
      assertThat(catchThrowable(read::join) == null).isEqualTo(budget != Budget.RECEIVING);

      Copy copy = new Copy(region, theirs.offset(), ours.region(), ours.offset(), 64);
      assertThatThrownBy(link.rails(false).join().get(0).write(copy, deadline)::join)
          .hasCauseInstanceOf(StaleKeyException.class);
      assertThat(theirs.bytes()).isEqualTo(ByteBuffer.allocate(64));
    }
  }

  @Test
  void withEncryptionTheDeviceCarriesSealedCopiesAndRefusesPlainMemory() throws IOException {
    Node server = node(settings("encrypt=true"));
    Node asker = node(settings("encrypt=true"));
    assertThat(asker.fetch(server.address, Source.STORE, 200_000, 17)).isEqualTo("verbs");
    Message any =
        asker
            .endpoint(server.address)
            .send(Node.HELD, Payload.of(new byte[0]), Duration.ofMinutes(2))
            .join();
    Link link = any.session().laneSelector().select(lane -> true).join().link;
    try (any;
        Window window = server.scope.openWindow("plain", 64, Window.Atomics.DEVICE)) {
      List<Slice> plain =
          List.of(
              server.scope.arena().allocate(Budget.SERVING, 64).join(),
                  server.scope.arena().allocate(Budget.STORE, 64).join(),
              server.scope.registrations().acquire(ByteBuffer.allocateDirect(64)), window.share());
      for (Slice slice : plain) {
        try (slice) {
          Deadline deadline = Deadline.after(Duration.ofSeconds(60));
          assertThatThrownBy(
                  link.rails(false).join().get(0).readWord(slice.region().remote(), 0, deadline)
                      ::join)
              .hasCauseInstanceOf(StaleKeyException.class);
        }
      }
    }
  }

  @Test
  void aPeerKilledInTheMiddleOfReadsEndsThemAll() throws IOException {
    NodeProcess doomed = closing(new NodeProcess(settings()));
    CompletableFuture<Void> reading = Rdma.keepReading(reader, doomed.address, new AtomicBoolean());
    assertThat(reading).isNotDone();
    doomed.kill();
    assertThat(Node.failure(reading).reason()).isIn(Reason.BROKEN, Reason.UNREACHABLE, Reason.VOID);
    assertThat(reader.fetch(owner, Source.SERVING, MIB)).isEqualTo("verbs");
  }

  @Test
  void anIdleLaneSleepsAndAClosedOneLetsGoOfItsDevices() throws IOException {
    await().until(() -> progressThreads().size() == 1);
    long devicesOpen = openDevices();
    try (Node asker = new Node(settings())) {
      asker.fetch(owner, Source.SERVING, MIB);
      assertThat(openDevices()).isGreaterThan(devicesOpen);
      AtomicReference<List<String>> last = new AtomicReference<>();
      await()
          .pollInterval(Duration.ofSeconds(1))
          .until(() -> progressThreads().equals(last.getAndSet(progressThreads())));
      assertThat(last.get()).hasSize(2).allMatch(status -> status.contains("S (sleeping)"));
    }
    await().until(() -> openDevices() == devicesOpen && progressThreads().size() == 1);
  }

  /** The state and the context switches of each progress thread. */
  private static List<String> progressThreads() throws IOException {
    List<String> found = new ArrayList<>();
    try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
      for (Path thread : threads.toList()) {
        try {
          String status = Files.readString(thread.resolve("status"));
          if (status.contains("railyard-verbs")) {
            found.add(
                status
                    .lines()
                    .filter(line -> line.matches("State.*|.*ctxt_switches.*"))
                    .toList()
                    .toString());
          }
        } catch (IOException endedMeanwhile) {
          assertThat(thread).doesNotExist();
        }
      }
    }
    return found;
  }

  private static long openDevices() throws IOException {
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
      return descriptors
          .filter(link -> Rdma.target(link).toString().contains("infiniband"))
          .count();
    }
  }
}
