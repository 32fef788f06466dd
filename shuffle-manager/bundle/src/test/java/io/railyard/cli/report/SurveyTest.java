package io.railyard.cli.report;

import static io.railyard.cli.perf.PerfServer.Memory.GPU;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The verdicts on hardware that the tests cannot have. Host A's reads are scripted. */
final class SurveyTest {
  private final List<Row> rows = new ArrayList<>();
  private final List<List<String>> portsRead = new ArrayList<>();
  private String gpuSourceWay = "GPUDirect";
  private String brokenLane = "";

  private final Reader reads =
      new Reader() {
        @Override
        public Outcome reach(Path path) {
          boolean cut = path.ports().contains("cut:1") || path.lane().equals(brokenLane);
          return new Outcome(cut ? "the trial read failed" : null, null);
        }

        @Override
        public Outcome check(Check check) {
          portsRead.add(check.path().ports());
          String from = check.source() == GPU ? gpuSourceWay : "";
          return new Outcome(null, new Row.Measured(from, "", Map.of(), 1, 1, 1, 1, 1, null));
        }
      };

  private static RdmaPort port(String name, String state, String linkLayer) {
    return new RdmaPort(name, state, "", "", "", linkLayer, "", "", "", true);
  }

  private static Host host(boolean gpu, RdmaPort... ports) {
    return host("verbs", gpu, ports);
  }

  private static Host host(String lane, boolean gpu, RdmaPort... ports) {
    return new Host(
        "",
        "",
        "",
        "",
        "",
        1,
        List.of(ports),
        gpu ? "GPU 0" : null,
        gpu,
        List.of(lane),
        1,
        Map.of(),
        new Findings(List.of(), null, null, List.of(), List.of(), null));
  }

  private List<String> verbsRowsOfA(Host a, Host b, String source) {
    new Survey(new Survey.Options(Duration.ZERO, 1, false, false), rows::add)
        .run(new Survey.Party("A", a, reads), new Survey.Party("B", b, reads));
    return rows.stream()
        .filter(row -> row.reader().equals("A") && row.lane().equals("verbs"))
        .filter(row -> List.of(source, Row.ANY).contains(row.source()))
        .map(row -> row.rail() + " " + row.result() + (row.why() == null ? "" : ": " + row.why()))
        .toList();
  }

  private String result() {
    return Evidence.of(true, false, 0, Map.of(), rows).result();
  }

  @Test
  void aRailThatFailsFailsTheReportAndTheOthersStillRun() {
    RdmaPort good = port("good:1", "ACTIVE", "Ethernet");
    Host a =
        host(
            false,
            port("cut:1", "ACTIVE", "Ethernet"),
            good,
            port("good:2", "ACTIVE", "Ethernet"),
            port("down:1", "DOWN", "Ethernet"),
            port("ib:1", "ACTIVE", "InfiniBand"));
    assertThat(verbsRowsOfA(a, host(false, good), "host"))
        .containsExactly(
            "cut:1 FAILED: the trial read failed",
            "good:1 PASSED",
            "good:2 PASSED",
            "down:1 NOT_RUN: the port is DOWN",
            "ib:1 NOT_RUN: host B uses no active InfiniBand port",
            "all PASSED");
    assertThat(portsRead).contains(List.of("good:1", "good:2"));
    assertThat(result()).isEqualTo("failed");
  }

  @Test
  void gpuDirectPasses() {
    Host host = host(true, port("good:1", "ACTIVE", "InfiniBand"));
    assertThat(verbsRowsOfA(host, host, "gpu")).containsExactly("good:1 PASSED", "good:1 PASSED");
    assertThat(result()).isEqualTo("passed");
  }

  @Test
  void stagingInSpiteOfGpuDirectFails() {
    gpuSourceWay = Side.STAGED;
    Host host = host(true, port("good:1", "ACTIVE", "InfiniBand"));
    assertThat(verbsRowsOfA(host, host, "gpu"))
        .containsOnly("good:1 FAILED: host B has GPUDirect, and yet the bytes were staged there");
  }

  private List<String> failuresWithGpuOption(String lane, boolean gpu, String source) {
    Host host = host(lane, gpu);
    new Survey(new Survey.Options(Duration.ZERO, 1, true, true), rows::add)
        .run(new Survey.Party("A", host, reads), new Survey.Party("B", host, reads));
    return rows.stream()
        .filter(row -> row.result() == Row.Result.FAILED && row.source().equals(source))
        .map(row -> String.valueOf(row.why()))
        .toList();
  }

  @Test
  void stagingASlabOverCudaIpcFails() {
    gpuSourceWay = Side.STAGED;
    assertThat(failuresWithGpuOption("cuda-ipc", true, "gpu"))
        .containsOnly("the bytes were staged through host memory");
  }

  @Test
  void aGpuReadOverTcpThatWasNotStagedFails() {
    gpuSourceWay = "direct";
    assertThat(failuresWithGpuOption("tcp", true, "gpu")).containsOnly("the bytes were not staged");
  }

  @Test
  void theGpuOptionRequiresAGpu() {
    assertThat(failuresWithGpuOption("tcp", false, "gpu"))
        .isNotEmpty()
        .allMatch(why -> why.contains("has no GPU"));
  }

  @Test
  void theGpuOptionRequiresCudaIpcOnOneHost() {
    brokenLane = "cuda-ipc";
    assertThat(failuresWithGpuOption("cuda-ipc", true, Row.ANY))
        .containsOnly("the trial read failed");
  }

  @Test
  void aReportWithNothingToRunDoesNotPass() {
    assertThat(verbsRowsOfA(host(false), host(false), "host"))
        .singleElement()
        .asString()
        .startsWith("- NOT_RUN: host A has no RDMA");
    assertThat(result()).isEqualTo("failed");
  }
}
