package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** An unprivileged peer under a low {@code memlock} limit. Needs an RDMA device. */
@ExtendWith(Rdma.class)
final class VerbsMemlockTest extends NodeFixture {
  private static final String LANES = "lanes=verbs,tcp";

  @TempDir Path folder;

  /** As root, it runs as nobody, who may still read the class path. */
  private WorkerAddress limitedTo(long bytes) throws IOException {
    ProcessBuilder java =
        NodeProcess.java(Node.class, LANES).redirectError(folder.resolve("log").toFile());
    if (System.getProperty("user.name").equals("root")) {
      java.command()
          .addAll(
              0,
              List.of(
                  "setpriv",
                  "--reuid=65534",
                  "--regid=65534",
                  "--clear-groups",
                  "--inh-caps=+dac_override",
                  "--ambient-caps=+dac_override"));
    }
    java.command().addAll(0, List.of("prlimit", "--memlock=" + bytes));
    return closing(new NodeProcess(java)).address;
  }

  private Stream<String> warnings() throws IOException {
    return Files.readAllLines(folder.resolve("log")).stream()
        .filter(line -> line.contains("WARN io.railyard"));
  }

  @Test
  void sixtyFourKibibytesTurnTheLaneOffWithOneMessage() throws IOException {
    assertThat(node(LANES).fetch(limitedTo(64 << 10), Node.Source.SERVING, 1 << 20))
        .isEqualTo("tcp");
    assertThat(warnings())
        .singleElement()
        .asString()
        .contains("The verbs lane is off", "the memlock limit is 64k", "ulimit -l");
  }

  @Test
  void aLimitBelowTheCapShrinksTheArenaToWhatCanBePinned() throws IOException {
    WorkerAddress limited = limitedTo((10L << 20) * Rdma.devices().size());
    Node reader = node(LANES);
    Node.text(reader.endpoint(limited).request(Node.SCRIBBLE, Node.nothing()).join());
    int[] mostOfTheStore = IntStream.generate(() -> 512 << 10).limit(7).toArray();
    assertThat(reader.fetch(limited, Node.Source.STORE, mostOfTheStore)).isEqualTo("verbs");
    assertThat(warnings())
        .singleElement()
        .asString()
        .contains("uses 8 MiB of memory in place of 94 MiB", "the memlock limit is", "ulimit -l");
  }
}
