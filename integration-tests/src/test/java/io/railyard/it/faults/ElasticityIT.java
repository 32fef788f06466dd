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
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import scala.Option;

/** Executors that come and go while their outputs are needed. */
final class ElasticityIT {
  private static ClusterSpec elastic(String name) {
    return Clusters.railyard(name)
        .set("spark.serializer", Clusters.KRYO)
        .set("spark.executor.cores", "1")
        .set("spark.dynamicAllocation.enabled", "true")
        .set("spark.dynamicAllocation.initialExecutors", "2")
        .set("spark.dynamicAllocation.executorIdleTimeout", "2s")
        .tune("fallback", "false");
  }

  private static void assertNothingWasRecomputed(Outcome<?> outcome) {
    assertThat(outcome.failures()).isEmpty();
    assertThat(outcome.shuffle("write.recordsWritten")).isZero();
  }

  @Test
  void theShuffleServiceTakesOverFromAnOwnerThatIsReleasedInTheMiddleOfABlock() throws IOException {
    try (MiniCluster cluster =
        elastic("service")
            .set("spark.dynamicAllocation.shuffleTracking.enabled", "false")
            .set("spark.shuffle.service.enabled", "true")
            .set("spark.shuffle.service.port", "17437")
            .set("spark.shuffle.readHostLocalDisk", "false")
            .start()) {
      Gate gate = Gate.in(cluster);
      CompletableFuture<Outcome<Integer>> job =
          Clusters.submit(cluster, TwoOwners.pausingAt(cluster, gate));
      String reader = gate.awaitArrival();
      Clusters.patiently().until(() -> Gauges.pids(cluster).keySet().equals(Set.of(reader)));
      gate.open();
      Outcome<Integer> interrupted = job.join();
      assertThat(interrupted.failures()).isEmpty();
      assertThat(interrupted.bytesByLane()).containsOnlyKeys("self", "shm", "spark");
      assertThat(interrupted.shuffle("read.remoteBlocksFetched")).isEqualTo(1);
      assertThat(interrupted.bytesByLane().values().stream().reduce(0L, Long::sum))
          .isEqualTo(interrupted.shuffle("write.bytesWritten"));

      Clusters.patiently().until(() -> Gauges.pids(cluster).isEmpty());
      Outcome<Integer> orphaned =
          cluster.run(spark -> Jobs.check(Jobs.lastKept(), TwoOwners.COUNT, TwoOwners.LENGTH));
      assertNothingWasRecomputed(orphaned);
      assertThat(orphaned.bytesByLane()).containsOnlyKeys("spark");
      assertThat(
              orphaned.total("railyard.fallbacks.unknown")
                  + orphaned.total("railyard.fallbacks.unreachable"))
          .isEqualTo(2);
    }
  }

  @Test
  void shuffleTrackingKeepsOwnersUntilTheirShuffleGoesAndLateExecutorsFindEachOther()
      throws IOException {
    try (MiniCluster cluster =
        elastic("tracking")
            .set("spark.dynamicAllocation.shuffleTracking.enabled", "true")
            .start()) {
      cluster.run(TwoOwners.spread(cluster));
      Set<String> first = Gauges.pids(cluster).keySet();
      Clusters.patiently()
          .during(Duration.ofSeconds(4))
          .until(() -> Gauges.pids(cluster).keySet().equals(first));
      Outcome<Integer> later = cluster.run(TwoOwners.readAgain(cluster));
      assertNothingWasRecomputed(later);
      Clusters.assertCarriedBy("shm", later);

      cluster.removeShuffles();
      Clusters.patiently().until(() -> Gauges.pids(cluster).isEmpty());
      Clusters.assertCarriedBy("shm", cluster.run(TwoOwners.spread(cluster)));
      assertThat(Gauges.pids(cluster).keySet()).hasSize(2).doesNotContainAnyElementsOf(first);
    }
  }

  @Test
  void blocksThatMigrateFromADecommissionedExecutorAreServedByTheirNewOwner() throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("decommission")
            .set("spark.serializer", Clusters.KRYO)
            .set("spark.decommission.enabled", "true")
            .set("spark.storage.decommission.enabled", "true")
            .set("spark.storage.decommission.replicationReattemptInterval", "1s")
            .tune("store", "memory")
            .tune("fallback", "false")
            .start()) {
      Clusters.assertCarriedBy("shm", cluster.run(TwoOwners.spread(cluster)));
      decommissionOne(cluster);

      Outcome<Integer> migrated = cluster.run(TwoOwners.readAgain(cluster));
      assertNothingWasRecomputed(migrated);
      Clusters.assertCarriedBy("shm", migrated);
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @Test
  void aRunningStageFollowsBlocksThatMigrate() throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("following")
            .set("spark.serializer", Clusters.KRYO)
            .set("spark.decommission.enabled", "true")
            .set("spark.storage.decommission.enabled", "true")
            .set("spark.storage.decommission.replicationReattemptInterval", "1s")
            .tune("lanes", "tcp")
            .tune("prefetch", "2m")
            .start()) {
      cluster.run(TwoOwners.spread(cluster));
      Gate gate = Gate.in(cluster);
      CompletableFuture<Outcome<Integer>> job = Clusters.submit(cluster, readInOneTask(gate));
      String reader = gate.awaitArrival();
      Clusters.patiently().until(() -> !Gauges.pids(cluster).containsKey(otherThan(reader)));
      gate.open();

      Outcome<Integer> outcome = job.join();
      assertNothingWasRecomputed(outcome);
      assertThat(outcome.bytesByLane())
          .as("the half-read block too")
          .containsOnlyKeys("tcp", "self");
      Clusters.assertNothingLeaks(cluster);
    }
  }

  /**
   * Reads the four partitions in turn, all with the same statuses. It stops inside the other
   * executor's first block, and that executor is then decommissioned.
   */
  private static Job<Integer> readInOneTask(Gate gate) {
    return spark -> {
      JavaPairRDD<Long, byte[]> reading =
          Jobs.lastKept()
              .coalesce(1)
              .mapToPair(
                  pair -> {
                    if (TwoOwners.isRemote(pair._1())) {
                      gate.pass();
                    }
                    return pair;
                  });
      CompletableFuture<Integer> checked =
          CompletableFuture.supplyAsync(
              () -> Jobs.check(reading, TwoOwners.COUNT, TwoOwners.LENGTH),
              work -> new Thread(work).start());
      while (gate.arrivals().isEmpty() && !checked.isDone()) {
        Thread.sleep(10);
      }
      assertThat(decommission(spark, otherThan(gate.arrivals().get(0)))).isTrue();
      return checked.join();
    };
  }

  @Test
  void readingTheFallbackStorageIsNoFault() throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("fallback-storage")
            .set("spark.decommission.enabled", "true")
            .set("spark.storage.decommission.enabled", "true")
            .set("spark.storage.decommission.replicationReattemptInterval", "1s")
            // So that no executor takes the blocks.
            .set("spark.storage.decommission.shuffleBlocks.maxDiskSize", "0")
            .set(
                "spark.storage.decommission.fallbackStorage.path",
                ClusterSpec.newFolder("storage").toUri().toString())
            .tune("fallback", "false")
            .start()) {
      cluster.run(TwoOwners.spread(cluster));
      decommissionOne(cluster);

      Outcome<Integer> stored = cluster.run(TwoOwners.readAgain(cluster));
      assertNothingWasRecomputed(stored);
      assertThat(stored.bytesByLane()).containsKey("spark");
      assertThat(stored.total("railyard.fallbacks.unknown")).isZero();
      assertThat(cluster.logs()).doesNotContain("Spark's own fetcher takes");
    }
  }

  private static String otherThan(String executor) {
    return executor.equals("0") ? "1" : "0";
  }

  private static boolean decommission(SparkSession spark, String executor) {
    return ((CoarseGrainedSchedulerBackend) spark.sparkContext().schedulerBackend())
        .decommissionExecutor(
            executor, new ExecutorDecommissionInfo("a test", Option.empty()), false, false);
  }

  private static void decommissionOne(MiniCluster cluster) {
    String leaver = Gauges.pids(cluster).firstKey();
    assertThat(cluster.run(spark -> decommission(spark, leaver)).value()).isTrue();
    Clusters.patiently().until(() -> !Gauges.pids(cluster).containsKey(leaver));
  }
}
