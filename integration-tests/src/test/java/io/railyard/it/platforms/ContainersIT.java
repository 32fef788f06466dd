package io.railyard.it.platforms;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Jobs;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.condition.EnabledIf;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import scala.Tuple2;

/** Executors that share a kernel and nothing else. To Spark, they are on different hosts. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@EnabledIf(
    value = "hasDocker",
    disabledReason = "no Docker daemon answers; see integration-tests/with-docker")
final class ContainersIT {
  private final ContainerCluster containers = new ContainerCluster();
  private MiniCluster cluster;

  static boolean hasDocker() {
    return DockerClientFactory.instance().isDockerAvailable();
  }

  @BeforeAll
  void start() throws IOException {
    cluster =
        containers
            .start(Clusters.railyard("containers"))
            .unset("spark.plugins")
            .tune("bind", "*")
            .set("spark.serializer", Clusters.KRYO)
            .set("spark.speculation", "true")
            .set("spark.speculation.quantile", "0.5")
            .set("spark.speculation.minTaskRuntime", "5s")
            .set("spark.speculation.efficiency.enabled", "false")
            .start();
  }

  @AfterAll
  void stop() throws IOException {
    try (containers) {
      if (cluster != null) {
        cluster.close();
      }
    }
  }

  @Test
  void theSameHostLanesDeclineAndTcpCarriesTheJobWithinTheMemoryLimit() throws IOException {
    Outcome<Integer> outcome = cluster.run(Jobs.blobs(16_000, 100_000, 16, 4));
    assertThat(outcome.failures())
        .allMatch(failure -> failure.contains("another attempt succeeded"));
    assertThat(outcome.bytesByLane()).containsOnlyKeys("self", "tcp");
    for (Path home : containers.workerHomes) {
      assertThat(MiniCluster.logs(home))
          .contains(
              "shm=the peer is in another pid namespace",
              "cma=the peer is in another pid namespace");
    }
    Set<Path> namespaces = new HashSet<>();
    for (GenericContainer<?> worker : containers.workers) {
      var info = worker.getCurrentContainerInfo();
      assertThat(info.getHostConfig().getMemory()).isEqualTo(ContainerCluster.MEMORY);
      assertThat(info.getState().getOOMKilled()).isFalse();
      for (String kind : List.of("pid", "ipc", "net")) {
        namespaces.add(
            Files.readSymbolicLink(
                Path.of("/proc/" + info.getState().getPidLong() + "/ns/" + kind)));
      }
    }
    assertThat(namespaces).hasSize(6);
  }

  private static Tuple2<Long, byte[]> straggle(Tuple2<Long, byte[]> pair)
      throws InterruptedException {
    while (pair._1() == 48 && TaskContext.get().attemptNumber() == 0) {
      Gate.pause();
    }
    return pair;
  }

  /** Spark speculates only on another host. */
  @Test
  void speculativeAttemptsOvertakeAStuckWriterAndAStuckReader() {
    Outcome<Integer> outcome =
        cluster.run(
            spark -> {
              int count =
                  Jobs.check(
                      Jobs.context(spark)
                          .parallelize(LongStream.range(0, 400).boxed().toList(), 4)
                          .mapToPair(key -> straggle(new Tuple2<>(key, Jobs.value(key, 100_000))))
                          .partitionBy(new HashPartitioner(4))
                          .mapToPair(ContainersIT::straggle),
                      400,
                      100_000);
              while (Arrays.stream(spark.sparkContext().statusTracker().getExecutorInfos())
                  .anyMatch(executor -> executor.numRunningTasks() > 0)) {
                Thread.sleep(20);
              }
              return count;
            });
    assertThat(outcome.failures())
        .hasSizeGreaterThanOrEqualTo(2)
        .allMatch(failure -> failure.startsWith("TaskKilled"));
    assertThat(outcome.bytesByLane()).containsKey("tcp").doesNotContainKeys("shm", "cma", "spark");
  }
}
