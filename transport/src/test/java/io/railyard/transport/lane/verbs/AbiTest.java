package io.railyard.transport.lane.verbs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class AbiTest {
  @Test
  void everySizeOffsetAndConstantIsTheHeaders(@TempDir Path folder) throws Exception {
    assumeTrue(
        Files.exists(Path.of("/usr/include/infiniband/verbs.h")),
        "verbs.h is missing: install libibverbs-dev");
    assumeTrue(Files.isExecutable(Path.of("/usr/bin/cc")), "there is no C compiler");
    String source =
        Abi.ASSUMED.keySet().stream()
            .map(
                expression ->
                    "printf(\"%%ld=%%s\\n\", (long) (%s), \"%1$s\");\n".formatted(expression))
            .collect(
                Collectors.joining(
                    "",
"""
#include <infiniband/verbs.h>
#include <stddef.h>
#include <stdio.h>
int main(void) {
""",
                    "}\n"));
    Path probe = folder.resolve("probe");
    run(
        "cc",
        "-O1",
        "-o",
        probe.toString(),
        Files.writeString(folder.resolve("probe.c"), source).toString());

    Map<String, Long> real =
        run(probe.toString())
            .lines()
            .map(line -> line.split("=", 2))
            .collect(Collectors.toMap(pair -> pair[1], pair -> Long.valueOf(pair[0])));
    // This struct grows at its end from release to release, and we allocate twice its size.
    assertThat(real.put("sizeof(struct ibv_port_attr)", (long) Abi.PORT_ATTR))
        .isBetween(48L, 2L * Abi.PORT_ATTR);
    assertThat(real).hasSizeGreaterThan(100).containsExactlyInAnyOrderEntriesOf(Abi.ASSUMED);
  }

  private static String run(String... command) throws IOException, InterruptedException {
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }
}
