package io.railyard.it.commands;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.railyard.it.support.Command;
import io.railyard.rig.ClusterSpec;
import io.railyard.transport.memory.Gpu;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

final class PerfIT {
  private static List<String> rows(JsonNode results) {
    List<String> rows = new ArrayList<>();
    for (JsonNode row : results.get("rows")) {
      assertThat(row.get("medianMicros").asDouble())
          .isPositive()
          .isLessThanOrEqualTo(row.get("p99Micros").asDouble());
      assertThat(row.get("megabytesPerSecond").asDouble()).isPositive();
      rows.add(
          Stream.of("lane", "memory", "connections", "bytes")
              .map(field -> row.get(field).asText())
              .collect(Collectors.joining(" ")));
    }
    return rows;
  }

  @Test
  void bothSidesOnThisHost() throws IOException, InterruptedException {
    JsonNode results =
        Command.run(
                "perf",
                "--json",
                "--time=10ms",
                "--memory=host",
                "--sizes=1, 4MiB",
                "--connections=1,4",
                "--conf=spark.shuffle.railyard.lanes=shm,tcp",
                "--conf=spark.network.crypto.enabled=true")
            .json(0);
    assertThat(results.get("chosen").asText()).isEqualTo("shm");
    assertThat(rows(results))
        .containsExactly(
            "shm host 0 1",
            "shm host 0 4194304",
            "tcp host 1 1",
            "tcp host 1 4194304",
            "tcp host 4 1",
            "tcp host 4 4194304");
    assertThat(results.get("passedOver").fieldNames())
        .toIterable()
        .containsExactly("cma", "cuda-ipc", "ucx", "verbs");
  }

  @Test
  void gpuMemory() throws IOException, InterruptedException {
    assumeTrue(catchThrowable(() -> Gpu.open("0")) == null, "no GPU");
    String reserve = "--conf=spark.shuffle.railyard.gpu.reserve=0";
    assertThat(
            rows(
                Command.run(
                        "perf",
                        "--json",
                        "--time=10ms",
                        "--memory=gpu,managed",
                        "--lanes=cuda-ipc,tcp",
                        "--sizes=1m",
                        "--connections=2",
                        reserve)
                    .json(0)))
        .containsExactly(
            "cuda-ipc gpu 0 1048576",
            "cuda-ipc managed 0 1048576",
            "tcp gpu 2 1048576",
            "tcp managed 2 1048576");
    assertThat(
            Command.run(
                    "doctor",
                    "--require=gpu,cuda-ipc",
                    "--conf=spark.shuffle.railyard.lanes=^verbs",
                    reserve)
                .exit())
        .isZero();
  }

  @Test
  void aServerAndItsClients() throws IOException, InterruptedException {
    Process server =
        Command.prepare(
                ClusterSpec.jar(),
                "perf",
                "--server",
                "--host=127.0.0.1",
                "--conf=spark.shuffle.railyard.bind=127.0.0.1",
                "--conf=spark.shuffle.railyard.lanes=tcp")
            .redirectErrorStream(true)
            .start();
    try {
      String line =
          server
              .inputReader(UTF_8)
              .lines()
              .filter(each -> each.contains("--connect"))
              .findFirst()
              .orElseThrow();
      String ticket = line.substring(line.lastIndexOf(' ') + 1);
      Command client = Command.run("perf", "--connect", ticket, "--time=10ms", "--sizes=64k");
      assertThat(client.exit()).as("%s", client).isZero();
      assertThat(client.out())
          .containsPattern("tcp +host +2 +64k .* us .* MB/s")
          .contains("would use tcp", "Passed over shm: the peer does not offer it");
      assertThat(Command.run("perf", "--connect", ticket, "--lanes=shm").exit()).isEqualTo(1);

      Command stranger =
          Command.run(
              "perf", "--connect", ticket.substring(0, ticket.length() - 32) + "0".repeat(32));
      assertThat(stranger.exit()).isEqualTo(3);
      assertThat(stranger.err()).contains("cannot connect to 127.0.0.1", "secret");
    } finally {
      server.destroy();
    }
  }
}
