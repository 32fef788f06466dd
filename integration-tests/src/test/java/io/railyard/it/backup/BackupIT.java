package io.railyard.it.backup;

import static io.railyard.it.support.TwoOwners.COUNT;
import static io.railyard.it.support.TwoOwners.LENGTH;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.ExecutorLosses;
import io.railyard.it.support.Gauges;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.SharedCluster;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

/** A backup on a mount that all executors share. */
final class BackupIT extends SharedCluster {
  private Path store;

  @BeforeAll
  void start() throws IOException {
    store = ClusterSpec.newFolder("store");
    cluster =
        ExecutorLosses.withBackup(Clusters.railyard("backup"), "file://" + store)
            .set("spark.shuffle.compress", "false")
            .start();
  }

  /** All but the driver's marker. */
  private static List<Path> objects(Path store) throws IOException {
    try (Stream<Path> files = Files.walk(store)) {
      return files.filter(Files::isRegularFile).filter(file -> !file.endsWith("driver")).toList();
    }
  }

  @AfterEach
  void objectsGoWithTheirShuffle() {
    Clusters.patiently().until(() -> Gauges.pids(cluster).size() == 2);
    cluster.removeShuffles();
    Clusters.patiently()
        .ignoreExceptionsInstanceOf(UncheckedIOException.class)
        .until(() -> objects(store).isEmpty());
  }

  @AfterAll
  void nothingOutlivesTheApplication() throws IOException {
    cluster.run(TwoOwners.spread(cluster));
    assertThat(objects(store)).hasSize(2);
    cluster.close();
    cluster = null;
    assertThat(store).isEmptyDirectory();
  }

  private static boolean holdsPlainly(Path store, byte[] value) throws IOException {
    for (Path object : objects(store)) {
      if (Files.readString(object, ISO_8859_1).contains(new String(value, 0, 32, ISO_8859_1))) {
        return true;
      }
    }
    return false;
  }

  @Test
  void whileOwnersLiveEachOutputIsOneObjectAndTheLanesCarryAll() throws IOException {
    Outcome<Integer> outcome = cluster.run(TwoOwners.spread(cluster));
    Clusters.assertCarriedBy("tcp", outcome);
    assertThat(outcome.total("railyard.backup.outputs")).isEqualTo(2);
    assertThat(objects(store)).hasSize(2);
    assertThat(holdsPlainly(store, Jobs.value(0, LENGTH))).isTrue();
  }

  @Test
  void anExecutorIsLostDuringTheMapStage() throws IOException {
    ExecutorLosses.duringTheMapStage(cluster);
  }

  @Test
  void anOwnerIsLostInsideABlock() throws IOException {
    ExecutorLosses.duringTheFetch(cluster);
  }

  @Test
  void allExecutorsAndTheirHostAreLostBetweenStages() throws IOException {
    ExecutorLosses.allBetweenStages(cluster);
  }

  @Test
  void onlyTheAcceptedAttemptIsReadAndALostObjectIsAFetchFailure() throws IOException {
    cluster.run(
        spark -> {
          JavaPairRDD<Long, byte[]> shuffled =
              Jobs.context(spark)
                  .parallelize(List.of(0L, 1L, 2L), 3)
                  .mapToPair(BackupIT::wrongUntilRetried)
                  .partitionBy(new HashPartitioner(2));
          return Jobs.check(Jobs.kept(shuffled), 3, 100);
        });
    assertThat(objects(store)).hasSize(6);
    ExecutorLosses.killAll(cluster);
    ExecutorLosses.assertSaved(cluster.run(spark -> Jobs.check(Jobs.lastKept(), 3, 100)), 0);

    for (Path object : objects(store)) {
      byte[] bytes = Files.readAllBytes(object);
      bytes[50] ^= 1;
      Files.write(object, bytes);
    }
    Outcome<Integer> damaged = cluster.run(spark -> Jobs.check(Jobs.lastKept(), 3, 100));
    assertThat(damaged.attempts().mostFailed()).isOne();
    assertThat(damaged.failures()).anyMatch(failure -> failure.contains("the object is damaged"));
    assertThat(damaged.shuffle("write.recordsWritten")).isEqualTo(3);
  }

  /** The first attempt fails only after its object is complete. */
  private static Tuple2<Long, byte[]> wrongUntilRetried(long key) {
    TaskContext task = TaskContext.get();
    boolean first = task.attemptNumber() == 0;
    task.addTaskCompletionListener(
        (TaskCompletionListener) ended -> assertThat(first).as("a planned failure").isFalse());
    return new Tuple2<>(key, Jobs.value(first ? -1 : key, 100));
  }

  @Test
  void idleOwnersAreRemovedOnlyWhileTheStoreWorksAndObjectsAreEncrypted() throws IOException {
    Path root = ClusterSpec.newFolder("store").resolve("with a space");
    try (MiniCluster elastic =
        ExecutorLosses.elastic(
                ExecutorLosses.withBackup(Clusters.railyard("scale-in"), " " + root + "/ "))
            .set("spark.shuffle.compress", "false")
            .set("spark.io.encryption.enabled", "true")
            .start()) {
      ExecutorLosses.scalingIn(elastic);
      assertThat(objects(root)).hasSize(2);
      assertThat(holdsPlainly(root, Jobs.value(0, LENGTH))).isFalse();

      Files.move(root, root.resolveSibling("moved"));
      Files.createFile(root);
      Outcome<Integer> unsafe = elastic.run(TwoOwners.spread(elastic));
      Clusters.assertCarriedBy("tcp", unsafe);
      assertThat(unsafe.total("railyard.backup.missed")).isEqualTo(2);
      Set<String> owners = Gauges.pids(elastic).keySet();
      Clusters.patiently()
          .during(Duration.ofSeconds(5))
          .until(() -> Gauges.pids(elastic).keySet().equals(owners));
      assertThat(elastic.logs()).containsOnlyOnce("A map output was not backed up");

      ExecutorLosses.killAll(elastic);
      Outcome<Integer> again = elastic.run(spark -> Jobs.check(Jobs.lastKept(), COUNT, LENGTH));
      assertThat(again.failures()).isEmpty();
      assertThat(again.shuffle("write.recordsWritten")).isEqualTo(COUNT);
    }
  }

  @Test
  @Tag(Tier.SLOW)
  void theShuffleServiceDeletesRemovedOutputsAndServesWhatTheStoreDidNotTake() throws IOException {
    Path root = ClusterSpec.newFolder("store").resolve("root");
    try (MiniCluster elastic =
        ExecutorLosses.elastic(
                ExecutorLosses.withBackup(Clusters.railyard("with-service"), root.toString()))
            .set("spark.shuffle.service.enabled", "true")
            .set("spark.shuffle.service.port", "17439")
            .set("spark.shuffle.readHostLocalDisk", "false")
            .start()) {
      ExecutorLosses.scalingIn(elastic);
      assertThat(Clusters.shuffleFiles(elastic)).isNotEmpty();
      elastic.removeShuffles();
      Clusters.patiently()
          .ignoreExceptionsInstanceOf(UncheckedIOException.class)
          .until(
              () ->
                  Clusters.shuffleFiles(elastic).stream()
                      .noneMatch(file -> file.toString().endsWith(".data")));
      Files.move(root, root.resolveSibling("moved"));
      Files.createFile(root);
      Outcome<Integer> unsafe = elastic.run(TwoOwners.spread(elastic));
      assertThat(unsafe.total("railyard.backup.missed")).isEqualTo(2);
      Clusters.patiently().until(() -> Gauges.pids(elastic).isEmpty());
      Outcome<Integer> again = elastic.run(spark -> Jobs.check(Jobs.lastKept(), COUNT, LENGTH));
      assertThat(again.failures()).isEmpty();
      assertThat(again.shuffle("write.recordsWritten")).isZero();
      assertThat(again.bytesByLane()).containsOnlyKeys("spark");
    }
  }
}
