package io.railyard.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

/** Starts the tests' clusters, and checks that one holds nothing. */
final class Clusters {
  private Clusters() {}

  static ClusterSpec railyard(String name) {
    return ClusterSpec.railyard(name)
        .classesOf(Clusters.class, Assertions.class, Test.class)
        .jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
        .set("spark.sql.shuffle.partitions", "8")
        .set("spark.locality.wait", "0")
        .set("spark.unsafe.exceptionOnMemoryLeak", "true")
        .tune("bind", "127.0.0.1");
  }

  /** The figures of each executor's transport, such as {@code leases}, by executor id. */
  static Map<String, Map<String, Long>> usage(MiniCluster cluster) {
    return cluster
        .run(
            spark -> {
              int executors =
                  Math.max(1, spark.sparkContext().statusTracker().getExecutorInfos().length - 1);
              Map<String, Map<String, Long>> all = new TreeMap<>();
              while (all.size() < executors) {
                all.putAll(
                    Jobs.context(spark)
                        .parallelize(List.of(1, 2, 3, 4), 4)
                        .mapToPair(n -> new Tuple2<>(SparkEnv.get().executorId(), ownUsage()))
                        .collectAsMap());
              }
              return all;
            })
        .value();
  }

  // By reflection, because the plugin's classes are in a loader of their own.
  private static Map<String, Long> ownUsage() throws ReflectiveOperationException {
    Object manager = SparkEnv.get().shuffleManager();
    Field executor = manager.getClass().getDeclaredField("executor");
    executor.setAccessible(true);
    Object side = executor.get(manager);
    Map<String, Long> figures = new TreeMap<>();
    if (side != null) {
      Method method = side.getClass().getDeclaredMethod("usage");
      method.setAccessible(true);
      Object usage = method.invoke(side);
      for (String name :
          List.of(
              "leases",
              "memoryUsed",
              "memoryReserved",
              "registrations",
              "attachments",
              "failovers")) {
        figures.put(name, ((Number) usage.getClass().getMethod(name).invoke(usage)).longValue());
      }
      Map<?, ?> rails =
          (Map<?, ?>) usage.getClass().getMethod("bytes", String.class).invoke(usage, "verbs");
      rails.forEach((rail, bytes) -> figures.put("verbs " + rail, (Long) bytes));
    }
    return figures;
  }

  static List<Path> shuffleFiles(MiniCluster cluster) throws IOException {
    try (Stream<Path> files = Files.walk(cluster.localDir())) {
      return files
          .filter(file -> file.getFileName().toString().contains("shuffle_"))
          .sorted()
          .toList();
    }
  }

  /** The shuffle files that executors have open, deleted or not. */
  static List<String> openShuffleFiles(MiniCluster cluster) throws IOException {
    List<String> open = new ArrayList<>();
    for (ProcessHandle executor : cluster.executors()) {
      try (Stream<Path> descriptors = Files.list(Path.of("/proc/" + executor.pid() + "/fd"))) {
        for (Path descriptor : descriptors.toList()) {
          open.add(targetOf(descriptor));
        }
      }
    }
    return open.stream().filter(target -> target.contains("/blockmgr-")).toList();
  }

  private static String targetOf(Path descriptor) throws IOException {
    try {
      return Files.readSymbolicLink(descriptor).toString();
    } catch (NoSuchFileException closedMeanwhile) {
      return "";
    }
  }

  /** Removes every shuffle, and waits until nothing of any is left. */
  static void assertNothingLeaks(MiniCluster cluster) throws IOException {
    cluster.removeShuffles();
    await()
        .atMost(Duration.ofSeconds(60))
        .pollInSameThread()
        // A file may be deleted under the walk.
        .ignoreExceptionsInstanceOf(UncheckedIOException.class)
        .untilAsserted(
            () -> {
              assertThat(shuffleFiles(cluster)).isEmpty();
              assertThat(openShuffleFiles(cluster)).isEmpty();
              for (Map<String, Long> figures : usage(cluster).values()) {
                Stream.of("leases", "memoryUsed", "registrations")
                    .forEach(name -> assertThat(figures.getOrDefault(name, 0L)).as(name).isZero());
              }
            });
    assertThat(cluster.logs())
        .doesNotContain("ERROR io.railyard", "A fatal error has been detected");
  }

  /** Asserts that exactly this lane carried the remote bytes, and that Spark's metrics agree. */
  static void assertCarriedBy(String lane, Outcome<?> outcome) {
    assertThat(outcome.failures()).isEmpty();
    assertThat(outcome.bytesByLane())
        .containsOnly(
            Map.entry("self", outcome.shuffle("read.localBytesRead")),
            Map.entry(lane, outcome.shuffle("read.remoteBytesRead")));
  }
}
