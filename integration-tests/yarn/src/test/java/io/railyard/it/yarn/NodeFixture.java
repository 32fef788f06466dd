package io.railyard.it.yarn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.rig.yarn.Digest;
import io.railyard.rig.yarn.MapAttempt;
import io.railyard.rig.yarn.ReduceAttempt;
import io.railyard.rig.yarn.ShuffleJob;
import io.railyard.rig.yarn.ShuffleNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** Starts services and reducers for a test, and stops them after it. */
abstract class NodeFixture {
  static final String QUICK_PENALTY = MRJobConfig.MAX_SHUFFLE_FETCH_RETRY_DELAY + "=100";

  @TempDir Path folder;
  private final List<ShuffleNode> nodes = new ArrayList<>();
  private final List<Thread> reducers = new ArrayList<>();

  ShuffleNode node(ShuffleJob job, String... settings) throws IOException {
    ShuffleNode node = start(ShuffleNode.RAILYARD, "node" + nodes.size(), settings);
    node.start(job);
    return node;
  }

  ShuffleNode start(String service, String name, String... settings) throws IOException {
    ShuffleNode node = new ShuffleNode(service, folder.resolve(name), settings);
    nodes.add(node);
    return node;
  }

  /** Maps {@code from} to {@code to}, exclusive, all of one shape. */
  static List<MapAttempt> write(ShuffleNode node, ShuffleJob job, int from, int to, int... records)
      throws IOException {
    List<MapAttempt> maps = new ArrayList<>();
    for (int map = from; map < to; map++) {
      maps.add(node.write(job, map, 0, records));
    }
    return maps;
  }

  ReduceAttempt reduce(ShuffleJob job, int maps, int partition) throws IOException {
    return new ReduceAttempt(
        ReduceAttempt.RAILYARD, job, maps, partition, Files.createTempDirectory(folder, "reduce"));
  }

  /** Runs a reducer to its end, and checks its records. */
  ReduceAttempt fetch(ShuffleJob job, List<MapAttempt> maps, int partition)
      throws IOException, InterruptedException {
    ReduceAttempt reduce = reduce(job, maps.size(), partition).succeeded(maps);
    assertThat(reduce.run().digest()).isEqualTo(MapAttempt.expected(maps, partition));
    return reduce;
  }

  Future<Digest> begin(ReduceAttempt reduce) {
    FutureTask<Digest> result = new FutureTask<>(() -> reduce.run().digest());
    Thread thread = new Thread(result);
    reducers.add(thread);
    thread.start();
    return result;
  }

  /** Asserts that this lane alone carried every byte, at the first try. */
  static void assertCarriedBy(String lane, ReduceAttempt reduce) {
    assertThat(reduce.lanes())
        .isEqualTo(Map.of(lane, reduce.counters().get("REDUCE_SHUFFLE_BYTES")));
    assertThat(reduce.counters()).doesNotContainKey("FAILED_SHUFFLE");
  }

  static void until(ThrowingRunnable assertion) {
    await()
        .atMost(Duration.ofSeconds(60))
        .pollInterval(Duration.ofMillis(20))
        .untilAsserted(assertion);
  }

  @AfterEach
  void stop() throws InterruptedException {
    for (Thread reducer : reducers) {
      reducer.interrupt();
      reducer.join();
    }
    nodes.forEach(ShuffleNode::close);
  }
}
