package io.railyard.it.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.HeldResources;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import io.railyard.rig.SparkHome;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Test;

/** Starts the tests' clusters, and checks that one holds nothing. */
public final class Clusters {
  public static final String KRYO = "org.apache.spark.serializer.KryoSerializer";
  public static final String SPARKS_SECRET = "correct-horse-battery-staple";
  public static final List<String> QUICK_START =
      List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData");

  private Clusters() {}

  public static ClusterSpec railyard(String name) {
    return on(SparkHome.standard(), name).jvm(ClassDataArchive.option());
  }

  public static ClusterSpec on(SparkHome spark, String name) {
    return ClusterSpec.railyard(name)
        .on(spark)
        .classesOf(Clusters.class, Assertions.class, Test.class, ConditionFactory.class)
        .jvm(QUICK_START.toArray(String[]::new))
        .set("spark.plugins", Gauges.class.getName())
        .set("spark.sql.shuffle.partitions", "8")
        .set("spark.locality.wait", "0")
        .set("spark.executor.heartbeatInterval", "1s")
        .set("spark.unsafe.exceptionOnMemoryLeak", "true");
  }

  public static ConditionFactory patiently() {
    return await()
        .atMost(Duration.ofSeconds(60))
        .pollInterval(Duration.ofMillis(50))
        .pollInSameThread();
  }

  /** Runs a job while the test does something to the cluster. */
  public static <T> CompletableFuture<Outcome<T>> submit(MiniCluster cluster, Job<T> job) {
    return CompletableFuture.supplyAsync(() -> cluster.run(job), work -> new Thread(work).start());
  }

  /** Runs a {@code spark-submit} in that home, and asserts that it succeeds. */
  public static void runToEnd(ProcessBuilder submit, Path home)
      throws IOException, InterruptedException {
    Process driver = submit.start();
    try {
      assertThat(driver.waitFor()).as("see %s", home).isZero();
    } finally {
      driver.descendants().forEach(ProcessHandle::destroyForcibly);
      driver.destroyForcibly();
    }
  }

  public static List<Path> shuffleFiles(MiniCluster cluster) throws IOException {
    try (Stream<Path> files = Files.walk(cluster.localDir())) {
      return files
          .filter(file -> file.getFileName().toString().contains("shuffle_"))
          .sorted()
          .toList();
    }
  }

  public static Path fileOf(MiniCluster cluster, Jobs.Output output) throws IOException {
    return shuffleFiles(cluster).stream()
        .filter(file -> file.endsWith(output.fileName()))
        .findAny()
        .orElseThrow();
  }

  /** The shuffle files that executors have open, deleted or not. */
  public static List<String> openShuffleFiles(MiniCluster cluster) {
    return cluster.executors().stream()
        .flatMap(executor -> HeldResources.descriptors(executor).stream())
        .filter(target -> target.contains("/blockmgr-"))
        .toList();
  }

  /** Removes every shuffle, and waits until nothing of any is left. */
  public static void assertNothingLeaks(MiniCluster cluster) throws IOException {
    cluster.removeShuffles();
    patiently()
        // A file may be deleted under the walk.
        .ignoreExceptionsInstanceOf(UncheckedIOException.class)
        .untilAsserted(
            () -> {
              assertThat(shuffleFiles(cluster)).isEmpty();
              assertThat(openShuffleFiles(cluster)).isEmpty();
              for (Map<String, Long> figures : Gauges.read(cluster).values()) {
                Stream.of("leases", "memoryUsed", "gpuMemoryUsed", "registrations")
                    .forEach(name -> assertThat(figures.getOrDefault(name, 0L)).as(name).isZero());
              }
            });
    assertThat(cluster.logs())
        .doesNotContain("ERROR io.railyard", "A fatal error has been detected");
  }

  /**
   * Asserts that a task failed to fetch from that executor, and none from any other. A task that
   * starts once the driver has forgotten the lost outputs finds no location, and blames nobody.
   */
  public static void assertBlames(String executor, Outcome<?> outcome) {
    assertThat(outcome.failures())
        .filteredOn(failure -> failure.startsWith("FetchFailed"))
        .filteredOn(failure -> !failure.contains("MetadataFetchFailedException"))
        .isNotEmpty()
        .allSatisfy(
            failure ->
                assertThat(failure).startsWith("FetchFailed(BlockManagerId(" + executor + ","));
  }

  /** Asserts that exactly this lane carried the remote bytes, and that Spark's metrics agree. */
  public static void assertCarriedBy(String lane, Outcome<?> outcome) {
    assertCarriedBy(lane, outcome, /* countsAsLocal= */ false);
  }

  /** To Spark, a neighbour's blocks are local where it would read their files itself. */
  public static void assertCarriedBy(String lane, Outcome<?> outcome, boolean countsAsLocal) {
    assertThat(outcome.failures()).isEmpty();
    Map<String, Long> lanes = outcome.bytesByLane();
    assertThat(lanes).containsOnlyKeys("self", lane);
    long remote = outcome.shuffle("read.remoteBytesRead");
    assertThat(lanes.get("self") + lanes.get(lane))
        .isEqualTo(outcome.shuffle("read.localBytesRead") + remote);
    assertThat(remote).isEqualTo(countsAsLocal ? 0 : lanes.get(lane));
  }

  public static ClusterSpec withUi(ClusterSpec spec) {
    return spec.set("spark.ui.enabled", "true").set("spark.ui.port", "0");
  }

  public static String page(MiniCluster cluster, String path) throws IOException {
    int port = cluster.run(spark -> spark.sparkContext().ui().get().boundPort()).value();
    return HistoryServer.get("http://127.0.0.1:" + port + path);
  }

  public static ClusterSpec encrypted(ClusterSpec spec) {
    return spec.set("spark.authenticate", "true")
        .set("spark.authenticate.secret", SPARKS_SECRET)
        .set("spark.network.crypto.enabled", "true");
  }
}
