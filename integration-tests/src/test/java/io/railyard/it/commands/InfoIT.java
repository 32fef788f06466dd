package io.railyard.it.commands;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Command;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class InfoIT {
  private static final String PREFIX = "spark.shuffle.railyard.";

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"info", "doctor", "perf", "report"})
  void everyCommandHasHelpAndAVersion(String command) throws IOException, InterruptedException {
    assertThat(Command.run(command, "--help").out())
        .startsWith("Usage: railyard " + command)
        .contains("--json", "--properties-file");
    Command version = Command.run(command, "--version");
    assertThat(version.out()).matches("Railyard \\d+\\.\\d+\\.\\d+\\S*\\n");
    assertThat(version.err()).isEmpty();
  }

  @Test
  void eachValueSaysWhereItCameFrom() throws IOException, InterruptedException {
    Path file =
        Files.writeString(
            folder.resolve("spark-defaults.conf"),
            """
            # Ours
            spark.shuffle.railyard.connections   3
            spark.shuffle.railyard.Chunk = 1 MiB \r
            spark.shuffle.railyard.prefech 1m
            spark.executor.memoryOverhead\t2g
            spark.network.crypto.enabled true
            spark.authenticate.secret hush
            """);
    Command info =
        Command.run(
            Map.of(
                "RAILYARD_CONNECTIONS",
                "5",
                "RAILYARD_CHUNK",
                "4m",
                "RAILYARD_VERBS_GID_INDEX",
                " 3"),
            "info",
            "--json",
            "--properties-file",
            file.toString(),
            "--conf",
            PREFIX + "connections=4");
    Map<String, String> found = new HashMap<>();
    Command.named(info.json(0).get("parameters"))
        .forEach(
            (name, entry) ->
                found.put(
                    name, entry.get("value").asText() + " from " + entry.get("source").asText()));
    assertThat(found)
        .containsAllEntriesOf(
            Map.of(
                "connections", "4 from --conf",
                "chunk", "1 MiB from " + file,
                "verbs.gid.index", "3 from RAILYARD_VERBS_GID_INDEX",
                "memory", "512m from a quarter of the executor's memory overhead",
                "encrypt", "true from spark.network.crypto.enabled",
                "gpu.memory", "1g from default"));
    assertThat(info.err())
        .contains("prefech is not a Railyard setting", "the nearest is " + PREFIX + "prefetch");
    assertThat(info.out()).doesNotContain("hush");
  }

  @Test
  void itFiltersByComponentAndLevel() throws IOException, InterruptedException {
    assertThat(
            Command.run("info", "--component", "GPU, verbs", "--level", "Tuner")
                .out()
                .lines()
                .filter(line -> line.startsWith(PREFIX)))
        .containsExactly(
            PREFIX + "gpu.reserve = 512m  (default)",
            PREFIX + "gpu.direct = true  (default)",
            PREFIX + "verbs.relaxed.ordering = false  (default)",
            PREFIX + "verbs.files = 0  (default)");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "info --component rdma|expected one of transport, cma, gpu, ucx, verbs, shuffle, spark",
        "info --conf spark.shuffle.railyard.store=tape|store cannot be 'tape': expected one of"
            + " file, memory, gpu",
        "info --conf spark.executor.memory=lots|spark.executor.memory cannot be 'lots'",
        "info --properties-file absent.conf|cannot read absent.conf",
        "doctor --spark-home /|is not a Spark",
        "perf --sizes 1g|--sizes cannot be '1g': expected a size from 1 to 4m",
        "perf --connect 127.0.0.1|takes HOST:PORT/TOKEN",
        "perf --memory file|expected one of host, gpu, managed",
        "report --server --via ssh|only one of --via, --server and --connect",
        "report --server -o out.txt|go with --connect",
        "report -o absent/out.txt|cannot write absent/out.txt: there is no such folder"
      })
  void badInputIsNamedInOneLine(String line, String message)
      throws IOException, InterruptedException {
    Command command = Command.run(line.split(" ", -1));
    assertThat(command.exit()).isEqualTo(2);
    assertThat(command.err()).contains(message).hasLineCount(1);
  }
}
