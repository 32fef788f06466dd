package io.railyard.it.lanes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.Command;
import io.railyard.it.support.Gauges;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.Reports;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Needs an RDMA device. {@code integration-tests/verbs-tests} runs it on Soft-RoCE. */
final class VerbsIT {
  private static Set<String> railsUsed(MiniCluster cluster) {
    return Gauges.read(cluster).values().stream()
        .flatMap(figures -> figures.keySet().stream())
        .filter(name -> name.startsWith("verbs "))
        .collect(Collectors.toSet());
  }

  private static void setLink(String link, String state) throws IOException, InterruptedException {
    assertThat(new ProcessBuilder("ip", "link", "set", link, state).start().waitFor()).isZero();
  }

  private final String[] devices = new File("/sys/class/infiniband").list();

  @BeforeEach
  void needsADevice() {
    assumeTrue(devices != null && devices.length > 0, "the host has no RDMA device");
  }

  @Test
  void doctorFindsRdmaUsableUntilMemlockIsTooLow() throws IOException, InterruptedException {
    ProcessBuilder doctor =
        Command.prepare(
            ClusterSpec.jar(),
            "doctor",
            "--json",
            "--conf=spark.shuffle.railyard.lanes=verbs",
            "--conf=spark.shuffle.railyard.gpu.device=none");
    JsonNode healthy = Command.run(doctor).json(0);
    assertThat(Command.named(healthy.get("checks")).get("verbs").get("usable").asBoolean())
        .isTrue();
    assertThat(healthy.at("/host/rdmaPorts").toString()).contains(":1 ACTIVE");

    doctor.command().addAll(0, List.of("prlimit", "--memlock=65536"));
    if (System.getProperty("user.name").equals("root")) {
      doctor.command().addAll(0, List.of("setpriv", "--bounding-set=-ipc_lock"));
    }
    JsonNode limited = Command.run(doctor).json(1);
    assertThat(Command.named(limited.get("checks")).get("verbs").toString())
        .contains("the memlock limit is 64k", "LimitMEMLOCK=infinity");
    assertThat(limited.get("problems").toString())
        .contains("an RDMA device that Railyard cannot use");
  }

  @Test
  void theReportHasARowForEachRail() throws IOException, InterruptedException {
    JsonNode report =
        Command.run(
                "report",
                "--json",
                "--time=1ms",
                "--output=" + ClusterSpec.newFolder("report"),
                "--conf=spark.shuffle.railyard.lanes=verbs",
                "--conf=spark.shuffle.railyard.verbs.files=24m",
                "--conf=spark.shuffle.railyard.memory=40m",
                "--conf=spark.shuffle.railyard.timeout=2min",
                "--conf=spark.shuffle.railyard.connect.timeout=2min",
                "--conf=spark.shuffle.railyard.gpu.device=none")
            .json(0);
    List<String> ports = new ArrayList<>();
    for (JsonNode port : report.at("/hosts/A/rdmaPorts")) {
      if (port.get("state").asText().equals("ACTIVE")) {
        ports.add(port.get("name").asText());
        assertThat(List.of("driver", "linkLayer", "rate"))
            .noneMatch(fact -> port.get(fact).asText().equals("unknown"));
      }
    }
    assertThat(ports)
        .isNotEmpty()
        .hasSizeGreaterThanOrEqualTo(System.getenv("RAILYARD_TEST_RAILS") == null ? 1 : 2);

    List<String> rails =
        new ArrayList<>(ports.stream().map(port -> port + " " + List.of(port)).toList());
    if (ports.size() > 1) {
      rails.add("all " + ports);
    }
    List<String> expected = new ArrayList<>();
    for (String reader : List.of("A", "B")) {
      for (String rail : rails) {
        expected.add(reader + " verbs " + rail + " host");
        expected.add(reader + " verbs " + rail + " file pinned");
      }
    }
    List<String> found = new ArrayList<>();
    for (JsonNode row : Reports.rows(report, "passed")) {
      List<String> carriers = new ArrayList<>();
      row.at("/measured/bytesByRail").fieldNames().forEachRemaining(carriers::add);
      found.add(
          String.join(
              " ",
              Reports.words(row, "/reader", "/lane", "/rail"),
              carriers.toString(),
              Reports.words(row, "/source", "/measured/sourceWay")));
    }
    assertThat(found).isEqualTo(expected);
  }

  @Test
  void rdmaStaysOnUnderSparksEncryption() throws IOException {
    MiniCluster cluster =
        Clusters.encrypted(Clusters.railyard("verbs-encrypted"))
            .tune("lanes", "verbs")
            .tune("fallback", "false")
            .start();
    try (cluster) {
      Clusters.assertCarriedBy("verbs", cluster.run(Jobs.blobs(20, 100_000, 2, 2)));
    }
    assertThat(cluster.logs())
        .contains(", with encryption", "RDMA carried 100.0% of the bytes between executors");
  }

  @Test
  void rdmaCarriesEveryRemoteByteOverBothRails() throws IOException, InterruptedException {
    try (MiniCluster cluster =
        Clusters.railyard("verbs")
            .set("spark.serializer", Clusters.KRYO)
            .tune("lanes", "verbs")
            .tune("fallback", "false")
            .start()) {
      Clusters.assertCarriedBy("verbs", cluster.run(Jobs.blobs(400, 100_000, 4, 4)));
      assertThat(railsUsed(cluster)).hasSizeGreaterThanOrEqualTo(Math.min(2, devices.length));

      // See VerbsRailTest for this variable. No task may notice that a rail has gone.
      String rails = System.getenv("RAILYARD_TEST_RAILS");
      if (rails != null) {
        String link = rails.split(",", -1)[1];
        setLink(link, "down");
        try {
          Clusters.assertCarriedBy("verbs", cluster.run(Jobs.blobs(200, 100_000, 4, 4)));
          assertThat(cluster.logs()).containsPattern("The RDMA port .* went down");
        } finally {
          setLink(link, "up");
        }
      }
      Clusters.assertNothingLeaks(cluster);
    }
  }
}
