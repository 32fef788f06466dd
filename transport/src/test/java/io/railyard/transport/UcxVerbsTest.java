package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.testing.ChildJvm;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** UCX's own RDMA transports. {@code integration-tests/verbs-tests} runs it on Soft-RoCE. */
@ExtendWith(Rdma.class)
@EnabledIfEnvironmentVariable(
    named = UcxLaneTest.LIBRARY,
    matches = ".+",
    disabledReason = UcxLaneTest.LIBRARY + " does not name a libucp")
final class UcxVerbsTest {
  private static final String[] SETTINGS = {
    "lanes=ucx",
    "eager.threshold=0",
    "memory=24m",
    "connect.timeout=2min",
    "lease.timeout=2min",
    "ucx.library=" + System.getenv(UcxLaneTest.LIBRARY)
  };

  /** UCX reads its variables once for each process. */
  private static ProcessBuilder limited(ProcessBuilder command, String transports)
      throws IOException {
    command
        .environment()
        .putAll(
            Map.of(
                "UCX_TLS",
                transports,
                "UCX_NET_DEVICES",
                Rdma.devices().get(0) + ":1",
                "UCX_IB_GID_INDEX",
                "0"));
    return command;
  }

  @ParameterizedTest
  @CsvSource({"'rc_verbs,ud_verbs', rc_verbs", "ud_verbs, ud_verbs"})
  void readsOverTheTransportThatIsNamed(String transports, String used) throws IOException {
    ProcessBuilder reader = limited(ChildJvm.small(Pair.class), transports);
    reader.environment().put("UCX_LOG_LEVEL", "info");
    assertThat(new String(reader.start().getInputStream().readAllBytes(), UTF_8))
        .contains("read over [ucx, ucx]")
        .containsPattern("rma(_am)?\\(" + used + "/");
  }

  /** Two workers, between which UCX has only the transports that it is limited to. */
  static final class Pair {
    private Pair() {}

    public static void main(String[] arguments) throws IOException {
      try (Node server = new Node(SETTINGS);
          Node reader = new Node(SETTINGS)) {
        WorkerAddress owner = server.address;
        System.out.println(
            "read over "
                + List.of(
                    reader.fetch(owner, Node.Source.SERVING, 1 << 20, 7),
                    reader.fetch(owner, Node.Source.STORE, 5000)));
      }
    }
  }
}
