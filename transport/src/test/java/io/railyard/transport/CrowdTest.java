package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.Tier;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** One worker, and a thousand peers that all ask at once. */
@Tag(Tier.CI)
final class CrowdTest extends NodeFixture {
  private static final int PEERS = 1000;
  private static final int LENGTH = 200_000;

  private static long count(long pid, String folder) throws IOException {
    try (Stream<Path> entries = Files.list(Path.of("/proc/" + pid, folder))) {
      return entries.count();
    }
  }

  @Test
  void oneWorkerServesAThousandPeersWithinItsCaps() throws IOException {
    NodeProcess server = closing(new NodeProcess("lanes=tcp", "memory=16m", "lease.timeout=60s"));
    long pid = server.pid();
    Node first = node("lanes=tcp");
    first.fetch(server.address, Node.Source.SERVING, LENGTH);
    long threads = count(pid, "task");
    long descriptors = count(pid, "fd");

    Settings light =
        TransportParameters.REGISTRY.resolve(
            "", Map.of("lanes", "tcp", "memory", "8m", "threads.network", "1", "threads.io", "1"));
    List<Worker> workers = new ArrayList<>();
    try {
      List<Scope> scopes = new ArrayList<>();
      while (scopes.size() < PEERS) {
        workers.add(new Worker(light));
        scopes.add(workers.get(scopes.size()).openScope("test", Node.SECRET));
      }
      List<CompletableFuture<Boolean>> reads = new ArrayList<>();
      for (Scope scope : scopes) {
        int seed = reads.size();
        ByteBuffer target = ByteBuffer.allocate(LENGTH);
        reads.add(
            scope
                .endpoint(server.address)
                .request(Node.PATTERN, Node.askFor(Node.Source.SERVING, seed, LENGTH))
                .thenCompose(message -> message.readInto(target))
                .thenApply(
                    lane ->
                        lane.equals("tcp")
                            && Arrays.equals(target.array(), Node.bytes(seed, LENGTH))));
      }
      assertThat(reads.stream().map(CompletableFuture::join)).hasSize(PEERS).containsOnly(true);

      assertThat(count(pid, "task")).isLessThanOrEqualTo(threads + 12);
      assertThat(count(pid, "fd") - descriptors)
          .as("a control and a data connection each, and the slabs")
          .isBetween(2L * PEERS, 2L * PEERS + 16);
      String shared =
          Files.readString(Path.of("/proc/" + pid + "/status"))
              .replaceAll("(?s).*RssShmem:\\s*(\\d+) kB.*", "$1");
      assertThat(Long.parseLong(shared)).isBetween(1024L, 16L * 1024);
    } finally {
      workers.parallelStream().forEach(Worker::close);
    }
    await().until(() -> count(pid, "fd") <= descriptors + 16);
    assertThat(LaneContract.held(first, server.address)).isEqualTo("0 0");
  }
}
