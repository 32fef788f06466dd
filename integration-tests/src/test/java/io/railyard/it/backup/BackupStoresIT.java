package io.railyard.it.backup;

import static io.railyard.it.support.TwoOwners.COUNT;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.railyard.Tier;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.ExecutorLosses;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.SparkReleases;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.SparkHome;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The backup on real stores, and on each release of Spark. */
@Tag(Tier.SLOW)
final class BackupStoresIT {
  private static Path jars(String store) {
    Path jars = SparkHome.standard().jars().resolveSibling(store + "-jars");
    assertThat(jars).as("the jars that -Pstores fetches").isDirectory();
    return jars.resolve("*");
  }

  /** It leaves a shuffle for the end of the application to remove. */
  private static void loseExecutors(MiniCluster cluster, Callable<List<String>> objects)
      throws Exception {
    ExecutorLosses.duringTheMapStage(cluster);
    ExecutorLosses.duringTheFetch(cluster);
    ExecutorLosses.allBetweenStages(cluster);
    cluster.removeShuffles();
    Clusters.patiently()
        .ignoreExceptionsInstanceOf(UncheckedIOException.class)
        .untilAsserted(
            () -> assertThat(objects.call()).singleElement().asString().endsWith("driver"));
    cluster.run(TwoOwners.spread(cluster));
    assertThat(objects.call()).hasSize(3);
  }

  @Test
  void onHdfs() throws Exception {
    Path home = ClusterSpec.newFolder("hdfs");
    int port = Minio.freePort();
    List<String> command =
        SparkHome.standard()
            .java(
                Clusters.QUICK_START,
                List.of(jars("hdfs").toString()),
                "org.apache.hadoop.test.MiniDFSClusterManager");
    command.addAll(List.of("-format", "-nnport", "" + port, "-writeDetails", "ready"));
    Process hdfs =
        new ProcessBuilder(command)
            .directory(home.toFile())
            .redirectErrorStream(true)
            .redirectOutput(home.resolve("log").toFile())
            .start();
    String uri = "hdfs://127.0.0.1:" + port + "/shuffles";
    var root = new org.apache.hadoop.fs.Path(uri);
    try (FileSystem files = FileSystem.newInstance(URI.create(uri), new Configuration())) {
      Clusters.patiently().until(() -> home.resolve("ready").toFile().exists());
      files.mkdirs(root, new FsPermission("755"));
      ClusterSpec spec = ExecutorLosses.withBackup(Clusters.railyard("backup-hdfs"), uri);
      try (MiniCluster cluster = spec.start()) {
        loseExecutors(
            cluster,
            () -> {
              List<String> names = new ArrayList<>();
              for (var each = files.listFiles(root, true); each.hasNext(); ) {
                names.add(each.next().getPath().toString());
              }
              return names;
            });
      }
      assertThat(files.listStatus(root)).isEmpty();
      assertRefused(spec.env("HADOOP_USER_NAME", "nobody"), "Permission denied: user=nobody");
    } finally {
      hdfs.destroyForcibly().onExit().join();
    }
  }

  @Test
  void onS3() throws Exception {
    String program = System.getenv("RAILYARD_TEST_MINIO");
    assumeTrue(program != null, "RAILYARD_TEST_MINIO does not name MinIO's server");
    try (Minio s3 = new Minio(program)) {
      ClusterSpec spec =
          s3.configure(
              ExecutorLosses.withBackup(
                      Clusters.railyard("backup-s3"), "s3a://" + Minio.BUCKET + "/a")
                  .classPath(jars("s3")));
      try (MiniCluster cluster = spec.start()) {
        countRequests(cluster, s3);
        loseExecutors(cluster, s3::objects);
      }
      assertThat(s3.objects()).isEmpty();
      assertRefused(spec.tune("backup", "s3a://missing/a"), "UnknownStoreException");
      assertRefused(
          spec.tune("backup", "s3a://" + Minio.BUCKET).set("spark.hadoop.fs.s3a.secret.key", "bad"),
          "AccessDeniedException");
    }
  }

  /**
   * The figures of {@code docs/backup.md}. Each of two executors also looks for the marker once.
   */
  private static void countRequests(MiniCluster cluster, Minio s3) throws IOException {
    int maps = 10;
    int reducers = 20;
    drain(s3);
    cluster.run(
        spark ->
            Jobs.check(Jobs.kept(Jobs.shuffled(spark, COUNT, 100, maps, reducers)), COUNT, 100));
    assertThat(drain(s3)).isEqualTo(Map.of("PutObject", (long) maps, "HeadObject", 2L));

    ExecutorLosses.killAll(cluster);
    ExecutorLosses.assertSaved(cluster.run(TwoOwners.readAgain(cluster, 100)), 0);
    assertThat(drain(s3))
        .isEqualTo(Map.of("HeadObject", 2L * maps + 2, "GetObject", maps * (2L + reducers)));
  }

  /** Waits until the audit log is still. */
  private static Map<String, Long> drain(Minio s3) {
    int[] seen = {-1};
    Clusters.patiently()
        .pollInterval(Duration.ofSeconds(2))
        .until(() -> seen[0] == (seen[0] = s3.requests.size()));
    Map<String, Long> counts = s3.requests.stream().collect(groupingBy(name -> name, counting()));
    s3.requests.clear();
    return counts;
  }

  private static void assertRefused(ClusterSpec spec, String why) {
    assertThatThrownBy(() -> spec.size(0, 1).start().close())
        .hasMessageContainingAll("spark.shuffle.railyard.backup=", "cannot be used", why);
  }

  @ParameterizedTest
  @MethodSource("io.railyard.it.support.SparkReleases#releases")
  void onSpark(String release) throws IOException {
    Path store = ClusterSpec.newFolder("store");
    ClusterSpec spec = ExecutorLosses.withBackup(SparkReleases.on(release), "file://" + store);
    try (MiniCluster cluster = spec.start()) {
      ExecutorLosses.duringTheMapStage(cluster);
      ExecutorLosses.allBetweenStages(cluster);
    }
    try (MiniCluster cluster = ExecutorLosses.elastic(spec).start()) {
      ExecutorLosses.scalingIn(cluster);
    }
    assertThat(store).isEmptyDirectory();
  }
}
