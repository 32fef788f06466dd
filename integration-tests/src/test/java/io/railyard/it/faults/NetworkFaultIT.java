package io.railyard.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.ExecutorProxies;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Gauges;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import io.railyard.testing.Proxy;
import io.railyard.testing.Signals;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Faults between executors, which talk through proxies. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
final class NetworkFaultIT {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final Duration RETRY_WAIT = Duration.ofSeconds(1);
  private static final int RETRIES = 2;
  private static final Job<Integer> JOB = Jobs.blobs(800, 100_000, 8, 2);

  private ExecutorProxies tap;
  private MiniCluster cluster;
  private long struck;
  private String earlierLogs;

  @BeforeAll
  void start() throws IOException {
    tap = new ExecutorProxies();
    cluster =
        tap.cluster("network-faults")
            .set("spark.shuffle.io.connectionTimeout", TIMEOUT.toSeconds() + "s")
            .set("spark.shuffle.io.retryWait", RETRY_WAIT.toSeconds() + "s")
            .set("spark.shuffle.io.maxRetries", Integer.toString(RETRIES))
            .tune("lease.timeout", "4s")
            .start();
  }

  @BeforeEach
  void bothExecutorsAreWarmAndConnected() throws IOException {
    cluster.run(TwoOwners.spread(cluster));
    Clusters.assertCarriedBy("tcp", cluster.run(TwoOwners.readAgain(cluster)));
    struck = tap.sum(Proxy::struck);
    earlierLogs = cluster.logs();
  }

  @AfterEach
  void nothingLeaks() throws IOException {
    tap.proxies.forEach(Proxy::heal);
    Clusters.assertNothingLeaks(cluster);
  }

  @AfterAll
  void stop() throws IOException {
    tap.close();
    cluster.close();
  }

  private List<String> newLogLines() throws IOException {
    Set<String> earlier = earlierLogs.lines().collect(Collectors.toSet());
    return cluster.logs().lines().filter(line -> !earlier.contains(line)).toList();
  }

  /** Starts reading, and returns when each executor is stuck in a read from the other. */
  private CompletableFuture<Outcome<Integer>> stuckInMidFetch() throws IOException {
    tap.proxies.forEach(proxy -> proxy.stallAfter(Proxy.ANY, 2_500_000));
    CompletableFuture<Outcome<Integer>> job =
        Clusters.submit(cluster, TwoOwners.readAgain(cluster));
    Clusters.patiently().until(() -> tap.sum(Proxy::struck) == struck + 2);
    assertThat(Gauges.read(cluster).values())
        .allSatisfy(figures -> assertThat(figures.get("memoryUsed")).isPositive());
    return job;
  }

  @Test
  void withoutEncryptionARecordingShowsTheBlocks() {
    assertThat(tap.seesMarkers(cluster)).containsExactly(true, true);
  }

  @ParameterizedTest
  @CsvSource({
    "2,a frame was damaged on the way",
    "40,a frame was damaged on the way",
    "3000000,its checksum fails"
  })
  void aFlippedByteIsFetchedAgainAndNoTaskNotices(long position, String logged) throws IOException {
    tap.proxies.forEach(proxy -> proxy.flipAfter(Proxy.ANY, position));
    Clusters.assertCarriedBy("tcp", cluster.run(TwoOwners.readAgain(cluster)));
    assertThat(tap.sum(Proxy::struck)).isEqualTo(struck + 2);
    assertThat(newLogLines())
        .anySatisfy(line -> assertThat(line).contains("Fetching again", logged));
  }

  @Test
  void oneConnectionIsCutInMidFetch() {
    tap.proxies.forEach(proxy -> proxy.cutAfter(Proxy.ANY, 3_000_000));
    Clusters.assertCarriedBy("tcp", cluster.run(JOB));
    assertThat(tap.sum(Proxy::struck)).isGreaterThan(struck);
    assertThat(Gauges.read(cluster).values())
        .anySatisfy(figures -> assertThat(figures.get("failovers")).isPositive());
  }

  @Test
  void everyConnectionIsCutInMidFetchAndAgainWhileIdle() throws IOException {
    CompletableFuture<Outcome<Integer>> job = stuckInMidFetch();
    for (int round = 0; round < 2; round++) {
      long before = tap.sum(Proxy::connections);
      for (Proxy proxy : tap.proxies) {
        proxy.cutAll();
        proxy.heal();
      }
      Clusters.assertCarriedBy("tcp", round == 0 ? job.join() : cluster.run(JOB));
      assertThat(tap.sum(Proxy::connections)).isGreaterThan(before);
    }
  }

  @Test
  void anExecutorIsKilledWhileItServesAndALateOneTakesOver() throws IOException {
    CompletableFuture<Outcome<Integer>> job = stuckInMidFetch();
    Map.Entry<String, Long> victim = Gauges.pids(cluster).firstEntry();
    Gauges.kill(cluster, victim.getKey());
    tap.proxies.forEach(Proxy::heal);
    // Spark runs the lost map again, and the gate lets it through: two executors have been there.
    Clusters.assertBlames(victim.getKey(), job.join());

    cluster.run(TwoOwners.spread(cluster));
    Clusters.assertCarriedBy("tcp", cluster.run(TwoOwners.readAgain(cluster)));
    assertThat(Gauges.pids(cluster)).hasSize(2).doesNotContainKey(victim.getKey());
  }

  @Test
  void anExecutorFreezesWhileItServes() throws Exception {
    CompletableFuture<Outcome<Integer>> job = stuckInMidFetch();
    Map.Entry<String, Long> victim = Gauges.pids(cluster).firstEntry();
    String survivor = Gauges.pids(cluster).lastKey();
    Signals.freeze(victim.getValue());
    try {
      tap.proxies.forEach(Proxy::heal);
      // What Spark's own fetcher would take, and time for the news to reach the driver's log.
      Duration deadline =
          TIMEOUT.multipliedBy(RETRIES + 1).plus(RETRY_WAIT.multipliedBy(RETRIES)).plusSeconds(4);
      Clusters.patiently()
          .atMost(deadline)
          .pollInterval(Duration.ofMillis(300))
          .until(
              () ->
                  newLogLines().stream()
                      .anyMatch(
                          line ->
                              line.contains(
                                  "FetchFailed(BlockManagerId(" + victim.getKey() + ",")));
      assertThat(Gauges.read(cluster, survivor)).containsEntry("leases", 0L);
      assertThat(Signals.isFrozen(victim.getValue())).isTrue();
    } finally {
      Signals.thaw(victim.getValue());
    }
    Clusters.assertBlames(victim.getKey(), job.join());
  }

  @Test
  void twoHundredJobsAreCancelledInTheMiddleOfReadingOrWriting() throws IOException {
    String folder = cluster.home().toString();
    Outcome<Integer> outcome =
        cluster.run(
            spark -> {
              JavaPairRDD<Long, byte[]> shuffled = Jobs.lastKept();
              for (int job = 0; job < 200; job++) {
                Gate gate = new Gate(Files.createTempDirectory(Path.of(folder), "gate").toString());
                JavaPairRDD<Long, byte[]> stuck =
                    shuffled.mapToPair(
                        pair -> {
                          if (pair._1() >= 8 && pair._1() != TwoOwners.COUNT / 2) {
                            gate.pass();
                          }
                          return pair;
                        });
                Jobs.context(spark)
                    .setLocalProperty(
                        "spark.job.interruptOnCancel", Boolean.toString(job % 2 == 0));
                var running =
                    (job % 4 < 2 ? stuck : stuck.partitionBy(new HashPartitioner(3))).countAsync();
                while (gate.arrivals().isEmpty()) {
                  Thread.sleep(2);
                }
                assertThat(running.cancel(true)).isTrue();
              }
              return Jobs.check(shuffled, TwoOwners.COUNT, TwoOwners.LENGTH);
            });
    assertThat(outcome.failures())
        .hasSizeGreaterThanOrEqualTo(200)
        .allMatch(failure -> failure.startsWith("TaskKilled"));
    assertThat(outcome.bytesByLane()).containsOnlyKeys("self", "tcp");
  }
}
