package io.railyard.it.backup;

import static io.railyard.it.support.TwoOwners.COUNT;
import static io.railyard.it.support.TwoOwners.LENGTH;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.ExecutorLosses;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.FaultyStore;
import io.railyard.rig.FaultyStore.Fault;
import io.railyard.rig.MiniCluster;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Jobs whose backup store misbehaves. */
final class StoreFaultIT {
  @Test
  void oneFailedReadCostsNoStageAndNoMap() throws IOException {
    FaultyStore store = new FaultyStore();
    try (MiniCluster cluster =
        ExecutorLosses.withBackup(Clusters.railyard("failed-read"), store).start()) {
      cluster.run(TwoOwners.spread(cluster));
      ExecutorLosses.killAll(cluster);
      store.begin(Fault.ONE_READ_FAILS);
      ExecutorLosses.assertSaved(
          cluster.run(spark -> Jobs.check(Jobs.lastKept(), COUNT, LENGTH)), 0);
      assertThat(store.wasMet(Fault.ONE_READ_FAILS)).isTrue();
    }
  }

  @Test
  void aStoreThatHangsAtExitLetsEveryShutdownHookRun() throws IOException {
    FaultyStore store = new FaultyStore();
    try (MiniCluster cluster =
        ExecutorLosses.withBackup(Clusters.railyard("exit").size(0, 2), store).start()) {
      assertThat(cluster.run(Jobs.blobs(100, 100, 2, 2)).total("railyard.backup.outputs"))
          .isEqualTo(2);
      long driver = cluster.run(spark -> ProcessHandle.current().pid()).value();
      CompletableFuture<?> exit = ProcessHandle.of(driver).orElseThrow().onExit();
      store.begin(Fault.HANGS);
      assertThatThrownBy(() -> cluster.run(spark -> exitWithoutStopping()))
          .hasMessageContaining("lost the driver");
      exit.join();

      assertThat(store.wasMet(Fault.HANGS)).isTrue();
      assertThat(cluster.logs())
          .contains("Backups may be left in faulty:")
          .doesNotContainPattern("ShutdownHook '.*' timeout");
    }
  }

  @Test
  void aLiveOwnerWhosePortIsTakenIsReadBySparkAndALostOneFromTheBackup() throws IOException {
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        MiniCluster cluster =
            ExecutorLosses.withBackup(Clusters.railyard("taken-port"), new FaultyStore())
                .set("spark.shuffle.readHostLocalDisk", "false")
                .tune("port", Integer.toString(taken.getLocalPort()))
                .start()) {
      assertThat(cluster.run(TwoOwners.spread(cluster)).bytesByLane())
          .containsOnlyKeys("self", "spark");
      ExecutorLosses.killAll(cluster);
      ExecutorLosses.assertSaved(
          cluster.run(spark -> Jobs.check(Jobs.lastKept(), COUNT, LENGTH)), 0);
    }
  }

  @Test
  void aBackupUnderAnotherManagerAndAnEngineUnderOursAreWarnedOf() throws IOException {
    ClusterSpec spec = Clusters.railyard("other-manager").size(0, 1).withSort();
    try (MiniCluster cluster =
        ExecutorLosses.withBackup(spec, new FaultyStore())
            .set("spark.shuffle.manager", "sort")
            .start()) {
      assertThat(cluster.logs()).contains("backup is ignored, and no map output is backed up");
      cluster.restart(
          Map.of(
              "spark.shuffle.manager", "io.railyard.spark.RailyardShuffleManager",
              "spark.sql.extensions", "org.example.CometSparkSessionExtensions"),
          0);
      assertThat(cluster.logs()).contains("Comet is configured. It needs its own shuffle manager");
    }
  }

  @SuppressWarnings("SystemExitOutsideMain") // It runs the hooks, as the end of main would.
  private static boolean exitWithoutStopping() {
    System.exit(0);
    return true;
  }
}
