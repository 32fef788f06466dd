package io.railyard.cli.report;

import static io.railyard.cli.perf.PerfServer.Memory.GPU;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The verdicts on hardware that the tests cannot have. Host A's reads are scripted. */
final class CheckRunnerTest {
  private final List<Row> rows = new ArrayList<>();
  private final List<List<String>> portsRead = new ArrayList<>();
  private String gpuSourceWay = "GPUDirect";
  private String brokenLane = "";

  private final HostReader reads =
      new HostReader() {
        @Override
        public Outcome probe(Path path) {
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

  private static HostInfo host(boolean gpu, RdmaPort... ports) {
    return host("verbs", gpu, ports);
  }

  private static HostInfo host(String lane, boolean gpu, RdmaPort... ports) {
    return new HostInfo(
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
        new DoctorResults(List.of(), null, null, List.of(), List.of(), null));
  }

  private List<String> verbsRowsOfA(HostInfo a, HostInfo b, String source) {
    new CheckRunner(new CheckRunner.Options(Duration.ZERO, 1, false, false), rows::add)
        .run(new CheckRunner.Peer("A", a, reads), new CheckRunner.Peer("B", b, reads));
    return rows.stream()
        .filter(row -> row.reader().equals("A") && row.lane().equals("verbs"))
        .filter(row -> List.of(source, Row.ANY).contains(row.source()))
        .map(row -> row.rail() + " " + row.result() + (row.why() == null ? "" : ": " + row.why()))
        .toList();
  }

  private String result() {
    return ReportData.of(true, false, 0, Map.of(), rows).result();
  }

  @Test
  void aRailThatFailsFailsTheReportAndTheOthersStillRun() {
    RdmaPort good = port("good:1", "ACTIVE", "Ethernet");
    HostInfo a =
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
    HostInfo host = host(true, port("good:1", "ACTIVE", "InfiniBand"));
    assertThat(verbsRowsOfA(host, host, "gpu")).containsExactly("good:1 PASSED", "good:1 PASSED");
    assertThat(result()).isEqualTo("passed");
  }

  @Test
  void stagingInSpiteOfGpuDirectFails() {
    gpuSourceWay = ReadChecker.STAGED;
    HostInfo host = host(true, port("good:1", "ACTIVE", "InfiniBand"));
    assertThat(verbsRowsOfA(host, host, "gpu"))
        .containsOnly("good:1 FAILED: host B has GPUDirect, and yet the bytes were staged there");
  }

  private List<String> failuresWithGpuOption(String lane, boolean gpu, String source) {
    HostInfo host = host(lane, gpu);
    new CheckRunner(new CheckRunner.Options(Duration.ZERO, 1, true, true), rows::add)
        .run(new CheckRunner.Peer("A", host, reads), new CheckRunner.Peer("B", host, reads));
    return rows.stream()
        .filter(row -> row.result() == Row.Result.FAILED && row.source().equals(source))
        .map(row -> String.valueOf(row.why()))
        .toList();
  }

  @Test
  void stagingASlabOverCudaIpcFails() {
    gpuSourceWay = ReadChecker.STAGED;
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
