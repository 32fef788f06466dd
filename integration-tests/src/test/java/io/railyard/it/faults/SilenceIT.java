package io.railyard.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Gauges;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import io.railyard.testing.DroppedPort;
import io.railyard.testing.Signals;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** Owners that say nothing. No timeout is short enough to end these waits. */
final class SilenceIT {
  private static final int PORT = 17451;

  private static ClusterSpec patient(String name) {
    return Clusters.railyard(name)
        .set("spark.serializer", Clusters.KRYO)
        .set("spark.shuffle.readHostLocalDisk", "false")
        .set("spark.shuffle.io.connectionTimeout", "1h")
        .tune("connect.timeout", "1h")
        .tune("lanes", "tcp");
  }

  @ParameterizedTest
  @ValueSource(strings = {"spark", "backup"})
  void aPortThatIsDroppedSendsTheBlocksAnotherWayWithOneWarningOnTheDriver(String way)
      throws IOException {
    String backup = way.equals("backup") ? ClusterSpec.newFolder("store").toString() : "none";
    try (DroppedPort first = new DroppedPort(PORT);
        DroppedPort second = new DroppedPort(PORT + 1);
        MiniCluster cluster =
            patient("dropped-port")
                .tune("backup", backup)
                .tune("bind", "127.0.0.2")
                .tune("port", first.port() + "-" + second.port())
                .start()) {
      for (Job<Integer> job : List.of(TwoOwners.spread(cluster), TwoOwners.readAgain(cluster))) {
        Outcome<Integer> outcome = cluster.run(job);
        assertThat(outcome.failures()).isEmpty();
        assertThat(outcome.bytesByLane()).containsOnlyKeys("self", way);
      }
      Clusters.patiently()
          .during(Duration.ofSeconds(2))
          .untilAsserted(
              () ->
                  assertThat(cluster.logs().lines())
                      .filteredOn(line -> line.contains("Railyard's port does not answer"))
                      .singleElement()
                      .asString()
                      .contains("WARN", "spark.shuffle.railyard.port"));
    }
  }

  /** The gate keeps a new executor from finishing the job, and so from ending the stuck task. */
  private static Job<Integer> readAndWait(Gate gate) {
    return spark ->
        Jobs.check(
            Jobs.lastKept()
                .mapPartitionsToPair(
                    pairs -> {
                      List<Tuple2<Long, byte[]>> all = new ArrayList<>();
                      pairs.forEachRemaining(all::add);
                      gate.pass();
                      return all.iterator();
                    }),
            TwoOwners.COUNT,
            TwoOwners.LENGTH);
  }

  @Test
  void readsFromAVanishedExecutorEndWhenTheDriverKnows() throws Exception {
    try (MiniCluster cluster =
        patient("vanished")
            .set("spark.storage.blockManagerHeartbeatTimeoutMs", "10s")
            .set("spark.network.timeoutInterval", "1s")
            .start()) {
      Clusters.assertCarriedBy("tcp", cluster.run(TwoOwners.spread(cluster)));
      Map.Entry<String, Long> victim = Gauges.pids(cluster).firstEntry();
      Gate gate = Gate.in(cluster);
      Signals.freeze(victim.getValue());
      try {
        CompletableFuture<Outcome<Integer>> job = Clusters.submit(cluster, readAndWait(gate));
        // Had its worker killed it first, the cause would be a closed connection.
        Clusters.patiently()
            .until(() -> cluster.logs().contains("executor " + victim.getKey() + " has left"));
        gate.open();
        assertThat(job.join().failures())
            .filteredOn(failure -> failure.startsWith("FetchFailed(BlockManagerId("))
            .isNotEmpty()
            .allMatch(failure -> failure.contains("BlockManagerId(" + victim.getKey() + ","));
      } finally {
        ProcessHandle.of(victim.getValue()).ifPresent(ProcessHandle::destroyForcibly);
      }
    }
  }
}
