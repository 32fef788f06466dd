package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.testing.ChildJvm;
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
  private WorkerAddress limitedTo(long bytes, String... settings) throws IOException {
    ProcessBuilder java =
        ChildJvm.small(Node.class, settings).redirectError(folder.resolve("log").toFile());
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
    assertThat(node(LANES).fetch(limitedTo(64 << 10, LANES), Node.Source.SERVING, 1 << 20))
        .isEqualTo("tcp");
    assertThat(warnings())
        .singleElement()
        .asString()
        .contains("The verbs lane is off", "the memlock limit is 64k", "ulimit -l");
  }

  @Test
  void aPortThatNobodyAskedForLeavesTheArenaWhole() throws IOException {
    int[] mostOfTheStore = IntStream.generate(() -> 4 << 20).limit(8).toArray();
    assertThat(
            node(LANES).fetch(limitedTo(64 << 20, "lanes=auto"), Node.Source.STORE, mostOfTheStore))
        .isEqualTo("tcp");
    assertThat(warnings())
        .singleElement()
        .asString()
        .contains("The verbs lane is off", "the memlock limit is 64m", "list verbs in lanes");
  }

  @Test
  void peersPastWhatTheLimitHoldsUseTcpAndTakeNothingFromTheArena() throws IOException {
    WorkerAddress limited = limitedTo(8 << 20, LANES, "verbs.devices=" + Rdma.devices().get(0));
    Node first = node(LANES, "connections=1");
    assertThat(first.endpoint(limited).route().join().lane()).isEqualTo("verbs");
    // Beside the scope's own queue, 1 MiB holds 146 partners.
    for (int rails : new int[] {32, 32, 32, 32, 17}) {
      Node greedy = node(LANES, "memory=8m", "connections=32");
      await().until(() -> openRails(greedy, limited) == rails);
    }
    assertThat(node(LANES).endpoint(limited).route().join().passedOver().get("verbs"))
        .contains("the memlock limit is 8m", "no room for another queue pair");
    int[] mostOfTheStore = IntStream.generate(() -> 512 << 10).limit(6).toArray();
    assertThat(first.fetch(limited, Node.Source.STORE, mostOfTheStore)).isEqualTo("verbs");
  }

  private static int openRails(Node reader, WorkerAddress owner) {
    return reader
        .endpoint(owner)
        .withSession(
            session ->
                session
                    .laneSelector()
                    .select(lane -> lane.link.oneSided())
                    .thenCompose(lane -> lane.link.rails(true)))
        .join()
        .size();
  }

  @Test
  void aLimitBelowTheCapShrinksTheArenaOfThoseWhoAskForVerbs() throws IOException {
    WorkerAddress limited = limitedTo((10L << 20) * Rdma.devices().size(), LANES);
    Node reader = node(LANES);
    assertThat(reader.endpoint(limited).route().join().lane()).isEqualTo("verbs");
    Node.text(reader.endpoint(limited).request(Node.SCRIBBLE, Node.nothing()).join());
    int[] mostOfTheStore = IntStream.generate(() -> 512 << 10).limit(7).toArray();
    assertThat(reader.fetch(limited, Node.Source.STORE, mostOfTheStore)).isEqualTo("verbs");
    assertThat(warnings())
        .singleElement()
        .asString()
        .contains("uses 8 MiB of memory in place of 94 MiB", "the memlock limit is", "ulimit -l");
  }
}
