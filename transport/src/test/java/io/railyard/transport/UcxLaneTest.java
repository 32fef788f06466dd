package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.testing.ChildJvm;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.os.NativeLibrary;
import io.railyard.transport.os.NativeMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On UCX's tcp transport over loopback, where the owner's UCX thread serves each read. */
@EnabledIfEnvironmentVariable(
    named = UcxLaneTest.LIBRARY,
    matches = ".+",
    disabledReason = UcxLaneTest.LIBRARY + " does not name a libucp")
final class UcxLaneTest extends RemoteLaneContract {
  static final String LIBRARY = "RAILYARD_TEST_UCX";

  @Override
  String lane() {
    return "ucx";
  }

  @Override
  boolean oneSided() {
    return false;
  }

  @Override
  String[] settings(String... more) {
    return super.settings(
        Stream.concat(Stream.of("ucx.library=" + System.getenv(LIBRARY)), Stream.of(more))
            .toArray(String[]::new));
  }

  @Test
  void aReadOfASlabThatHasEndedIsVoidAndItsOwnerLives() throws IOException {
    NodeProcess hasty = closing(new NodeProcess(settings("lease.timeout=1s")));
    Message late =
        reader
            .endpoint(hasty.address)
            .request(Node.PATTERN, Node.askFor(Node.Source.STORE, 7, MIB))
            .join();
    await().until(() -> held(reader, hasty.address).equals("0 0"));
    assertThat(Node.failure(late.readInto(ByteBuffer.allocate(MIB))).reason())
        .isEqualTo(TransportException.Reason.VOID);
    assertThat(reader.fetch(hasty.address, Node.Source.STORE, MIB)).isEqualTo("ucx");
  }

  /** The environment asks UCX for all that would hurt. */
  @Test
  void ucxLeavesTheJvmsSignalsAndAllocatorAlone() throws IOException {
    ProcessBuilder command = ChildJvm.small(Probe.class, settings()).redirectErrorStream(true);
    command.command().add(1, "-Xcheck:jni");
    command
        .environment()
        .putAll(
            Map.of(
                "UCX_ERROR_SIGNALS",
                "SEGV,BUS,FPE,ILL",
                "UCX_MEM_EVENTS",
                "yes",
                "UCX_MEM_MMAP_HOOK_MODE",
                "bistro"));
    assertThat(new String(command.start().getInputStream().readAllBytes(), UTF_8))
        .contains("lane ucx, untouched true")
        .doesNotContain("handler modified");
  }

  /**
   * Compares the signal handlers, and the first instructions of libc's allocators, before UCX and
   * after.
   */
  static final class Probe {
    private Probe() {}

    private static List<ByteBuffer> state() throws IOException {
      NativeLibrary libc = NativeLibrary.open("libc.so.6");
      List<ByteBuffer> state = new ArrayList<>();
      for (int signal : new int[] {1, 4, 7, 8, 11}) {
        ByteBuffer action = ByteBuffer.allocateDirect(256);
        assertThat((int) libc.function("sigaction").call(signal, 0, NativeMemory.addressOf(action)))
            .isZero();
        state.add(action.limit(Long.BYTES));
      }
      for (String name : List.of("mmap", "munmap", "mremap", "madvise", "brk", "malloc", "free")) {
        state.add(
            ByteBuffer.allocate(32)
                .put(NativeMemory.view(libc.function(name).address(), 32))
                .flip());
      }
      return state;
    }

    public static void main(String[] settings) throws IOException {
      List<ByteBuffer> before = state();
      try (Node owner = new Node(settings);
          Node reader = new Node(settings)) {
        System.out.println(
            "lane "
                + reader.fetch(owner.address, Node.Source.SERVING, MIB)
                + ", untouched "
                + state().equals(before));
      }
    }
  }

  /** Such a worker has no events at all, like one on EFA. */
  @Test
  void anOwnerThatPollsAnswersWithoutEvents() throws IOException {
    String[] polling = settings("ucx.progress=poll");
    try (Logs logs = new Logs();
        Node server = new Node(polling);
        Node asker = new Node(polling)) {
      assertThat(asker.fetch(server.address, Node.Source.SERVING, MIB)).isEqualTo("ucx");
      assertThat(logs.text()).contains("and polls it").doesNotContain("A call to UCX failed");
    }
  }

  @Test
  void encryptionTurnsItOff() throws IOException {
    String[] both = settings("lanes=ucx,tcp", "encrypt=true");
    Endpoint.Route route = node(both).endpoint(node(both).address).route().join();
    assertThat(route.lane()).isEqualTo("tcp");
    assertThat(route.passedOver().get("ucx")).contains("encrypt is on");
  }

  @ParameterizedTest
  @ValueSource(strings = {"auto", "^verbs"})
  void onlyAListThatNamesItAllowsIt(String lanes) {
    assertThat(
            Parameters.allows(
                TransportParameters.REGISTRY.resolve("", Map.of("lanes", lanes)), "ucx"))
        .isFalse();
  }
}
