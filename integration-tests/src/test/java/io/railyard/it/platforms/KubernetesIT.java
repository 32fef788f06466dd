package io.railyard.it.platforms;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.File;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** The driver and executors as pods, with the settings and the ports of docs/kubernetes.md. */
@Tag(Tier.SLOW)
@Timeout(value = 4, unit = TimeUnit.MINUTES)
@EnabledIfEnvironmentVariable(
    named = KubernetesCluster.SERVER,
    matches = ".+",
    disabledReason = "there is no cluster; see integration-tests/with-kubernetes")
@EnabledIfEnvironmentVariable(
    named = DistributionIT.PREFIX,
    matches = ".+",
    disabledReason = DistributionIT.PREFIX + " does not name a conda environment with pyspark")
final class KubernetesIT {
  @BeforeAll
  static void prepare() throws IOException, InterruptedException {
    KubernetesCluster.prepare();
    KubernetesCluster.allowOnly(example("Ports and network policies", "yaml"));
  }

  /** The first block of that language in a section of the page. */
  private static String example(String heading, String language) throws IOException {
    String page =
        Files.readString(ClusterSpec.jar().resolve("../../../../docs/kubernetes.md").normalize());
    Matcher block =
        Pattern.compile("(?s)\n## " + heading + "\n(?:(?!\n## ).)*?```" + language + "\n(.*?)```")
            .matcher(page);
    assertThat(block.find()).as("%s under %s", language, heading).isTrue();
    return block.group(1);
  }

  private static ClusterSpec follow(String heading, ClusterSpec spec) throws IOException {
    Properties settings = new Properties();
    settings.load(new StringReader(example(heading, "properties")));
    for (String key : settings.stringPropertyNames()) {
      // The page's class paths replace the rig's.
      String jobs = key.endsWith("ClassPath") ? ":" + String.join(":", spec.jobClasses()) : "";
      spec.set(key, settings.getProperty(key) + jobs);
    }
    return spec;
  }

  private static ClusterSpec asOnThePage(String name, Path folder)
      throws IOException, InterruptedException {
    ClusterSpec spec = KubernetesCluster.spec(name, folder);
    for (String heading : List.of("The image", "Memory overhead", "Ports and network policies")) {
      follow(heading, spec);
    }
    return spec;
  }

  @Test
  void tcpCarriesAShuffleBetweenPodsThroughThePolicysPorts() throws Exception {
    Path folder = ClusterSpec.newFolder("pods");
    try (MiniCluster cluster = asOnThePage("kubernetes", folder).start()) {
      Clusters.assertCarriedBy("tcp", cluster.run(TwoOwners.spread(cluster)));
      Clusters.assertCarriedBy("tcp", cluster.run(Jobs.join(2_000_000)));

      assertThat(KubernetesCluster.executors(".spec.containers[0].resources.limits.memory"))
          .containsExactly("2Gi", "2Gi");
      for (String pod : KubernetesCluster.executors(".metadata.name")) {
        assertThat(KubernetesCluster.kubectl("exec", pod, "--", "sh", "-c", "cat /proc/*/maps"))
            .contains("/memfd:railyard")
            .doesNotContain("/dev/shm");
      }
      assertThat(MiniCluster.logs(folder))
          .contains("shm=the peer is in another pid namespace")
          .doesNotContain("ERROR io.railyard", "WARN io.railyard");
    }
  }

  @Test
  void idlePodsGoAndTheirShuffleIsReadFromTheBackup() throws Exception {
    Path folder = ClusterSpec.newFolder("pods");
    Path store = Files.createDirectory(folder.resolve("store"));
    ClusterSpec spec =
        follow("Scaling in with a backup", asOnThePage("kubernetes-backup", folder))
            .tune("backup", store.toUri().toString())
            .set("spark.dynamicAllocation.maxExecutors", "2")
            .set("spark.dynamicAllocation.executorIdleTimeout", "10s");
    try (MiniCluster cluster = spec.start()) {
      Outcome<Integer> first = cluster.run(TwoOwners.spread(cluster));
      Clusters.assertCarriedBy("tcp", first);
      assertThat(KubernetesCluster.executors(".metadata.name")).hasSize(2);

      Clusters.patiently()
          .pollInterval(Duration.ofSeconds(1))
          .until(() -> KubernetesCluster.executors(".metadata.name"), List::isEmpty);
      long written = first.shuffle("write.bytesWritten");
      try (Stream<Path> files = Files.walk(store)) {
        assertThat(files.map(Path::toFile).filter(File::isFile).mapToLong(File::length).sum())
            .isGreaterThanOrEqualTo(written);
      }

      Outcome<Integer> later =
          cluster.run(spark -> Jobs.check(Jobs.lastKept(), TwoOwners.COUNT, TwoOwners.LENGTH));
      assertThat(later.failures()).isEmpty();
      assertThat(later.shuffle("write.recordsWritten")).isZero();
      assertThat(later.bytesByLane()).containsOnlyKeys("backup").containsValue(written);
    }
    assertThat(store).isEmptyDirectory();
    assertThat(MiniCluster.logs(folder)).doesNotContain("ERROR io.railyard");
  }

  @Test
  void aReducerGoesOnFromTheBackupWhenAnOwnersPodIsDeletedInTheMiddleOfABlock() throws Exception {
    Path folder = ClusterSpec.newFolder("pods");
    ClusterSpec spec =
        asOnThePage("kubernetes-loss", folder)
            .unset("spark.executor.memoryOverhead")
            .tune("backup", folder.resolve("store").toUri().toString())
            // Or the whole block would have come before the pod goes.
            .tune("prefetch", "4m");
    try (MiniCluster cluster = spec.start()) {
      Gate gate = Gate.in(cluster);
      CompletableFuture<Outcome<Integer>> job =
          Clusters.submit(cluster, TwoOwners.pausingAt(cluster, gate));
      KubernetesCluster.kubectl(
          "delete", "pod", "-l", "spark-role=executor,spark-exec-id!=" + gate.awaitArrival());
      gate.open();

      Outcome<Integer> outcome = job.join();
      assertThat(outcome.failures()).isEmpty();
      assertThat(outcome.shuffle("write.recordsWritten")).isEqualTo(TwoOwners.COUNT);
      assertThat(outcome.bytesByLane()).containsOnlyKeys("self", "tcp", "backup");
    }
  }
}
