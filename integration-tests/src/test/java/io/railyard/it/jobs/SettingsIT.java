package io.railyard.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gauges;
import io.railyard.it.support.Jobs;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clusters whose settings send blocks another way. */
final class SettingsIT {
  private static final String KRYO = Clusters.KRYO;

  @Test
  void sixteenTasksPerExecutorFinishOverTcpUnderTheSmallestCap() throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("smallest")
            .size(2, 16)
            .set("spark.serializer", KRYO)
            .set("spark.authenticate", "true")
            .set("spark.authenticate.secret", "a secret of Spark's")
            .tune("lanes", "tcp")
            .tune("memory", "8m")
            .tune("fallback", "false")
            .start()) {
      Clusters.assertCarriedBy("tcp", cluster.run(Jobs.blobs(6400, 50_000, 32, 32)));
      Clusters.assertCarriedBy("tcp", cluster.run(Jobs.sumAndSort()));
      assertThat(Gauges.read(cluster).values())
          .allSatisfy(
              usage -> assertThat(usage.get("memoryReserved")).isBetween(1L << 20, 7L << 20));
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @Test
  void theMemoryStoreWritesNoFilesUntilItOverflows() throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("memory")
            .set("spark.serializer", KRYO)
            .tune("store", "memory")
            .tune("lanes", "cma")
            .tune("cma.ptracer", "true")
            .tune("fallback", "false")
            .start()) {
      Clusters.assertCarriedBy("cma", cluster.run(Jobs.join(200_000)));
      assertThat(Clusters.shuffleFiles(cluster)).isEmpty();
      Clusters.assertCarriedBy(
          "cma",
          cluster.run(
              spark ->
                  Jobs.check(
                      Jobs.kept(Jobs.shuffled(spark, 1500, 100_000, 12, 4)), 1500, 100_000)));
      assertThat(Clusters.shuffleFiles(cluster)).hasSizeBetween(3, 11 * 3);
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @Test
  void sqlIsRightWithOurWriterOff() throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("stock-writer").tune("writer", "false").tune("lanes", "shm").start()) {
      Clusters.assertCarriedBy("shm", cluster.run(Jobs.join(200_000)));
      // Past 200 partitions, Spark picks another of its writers.
      Clusters.assertCarriedBy(
          "shm",
          cluster.run(
              spark -> {
                spark.conf().set("spark.sql.shuffle.partitions", "250");
                return Jobs.join(200_000).run(spark);
              }));
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @Test
  void whereNoLaneReachesStockSparksFetcherReadsOurFilesAndOurMemoryStore() throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("fallback")
            .set("spark.serializer", KRYO)
            .tune("lanes", "self")
            .tune("store", "memory")
            .start()) {
      Outcome<Long> small = cluster.run(Jobs.join(200_000));
      Clusters.assertCarriedBy("spark", small);
      assertThat(small.total("railyard.fallbacks.no_lane")).isPositive();
      Clusters.assertCarriedBy(
          "spark",
          cluster.run(
              spark ->
                  Jobs.check(Jobs.kept(Jobs.shuffled(spark, 1500, 100_000, 8, 2)), 1500, 100_000)));
      assertThat(Clusters.shuffleFiles(cluster))
          .anyMatch(file -> file.toString().endsWith(".data"));
      assertThat(
              cluster
                  .logs()
                  .lines()
                  .filter(
                      line -> line.contains("Spark's own fetcher takes the blocks of executor")))
          .hasSize(2)
          .allMatch(line -> line.contains("tcp=not allowed by spark.shuffle.railyard.lanes"));
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @Test
  void withoutFallbackABlockThatNoLaneReachesIsAnError() throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("no-lane").tune("lanes", "self").tune("fallback", "false").start()) {
      assertThatThrownBy(() -> cluster.run(Jobs.blobs(100, 100, 8, 4)))
          .hasMessageContainingAll("spark.shuffle.railyard.fallback is false", "no lane reaches");
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @ParameterizedTest
  @CsvSource({"lanes,self,no lane reaches", "bind,192.0.2.1,Railyard cannot start"})
  void encryptNeverFallsBackToSparksFetcherInClear(String key, String value, String cause)
      throws IOException {
    try (MiniCluster cluster =
        Clusters.railyard("clear-text").tune("encrypt", "true").tune(key, value).start()) {
      assertThatThrownBy(() -> cluster.run(Jobs.blobs(100, 100, 8, 4)))
          .hasMessageContainingAll(
              cause, "spark.shuffle.railyard.encrypt forbids", "spark.network.crypto.enabled");
      assertThat(cluster.logs()).doesNotContain("Spark's own fetcher takes");
    }
  }

  @Test
  void encryptFallsBackToSparksFetcherWhenThatEncryptsToo() throws IOException {
    try (MiniCluster cluster =
        Clusters.encrypted(Clusters.railyard("encrypted-fallback"))
            .tune("encrypt", "true")
            .tune("lanes", "self")
            .start()) {
      Clusters.assertCarriedBy("spark", cluster.run(Jobs.blobs(100, 100, 8, 4)));
    }
  }

  /** Another plugin's way to store map outputs. */
  public static final class OtherDataIo extends LocalDiskShuffleDataIO {
    public OtherDataIo(SparkConf conf) {
      super(conf);
    }
  }

  @Test
  void anotherWayToShuffleIsLeftToSparkAndThatIsSaidOnce() throws IOException {
    String key = "spark.shuffle.sort.io.plugin.class";
    try (MiniCluster cluster =
        Clusters.railyard("aside").set(key, OtherDataIo.class.getName()).start()) {
      Outcome<Integer> outcome = cluster.run(Jobs.blobs(100, 1000, 4, 4));
      assertThat(outcome.bytesByLane()).isEmpty();
      assertThat(outcome.shuffle("read.recordsRead")).isEqualTo(100);
      assertThat(cluster.logs())
          .containsOnlyOnce("Railyard leaves shuffles to Spark because " + key);
    }
  }

  @Test
  void executorsWithIpv6Addresses() throws IOException {
    assumeTrue(
        NetworkInterface.getByInetAddress(InetAddress.getAllByName("::1")[0]) != null,
        "no IPv6 loopback");
    try (MiniCluster cluster =
        Clusters.railyard("ipv6")
            .env("SPARK_LOCAL_IP", "::1")
            .env("SPARK_LOCAL_HOSTNAME", "[::1]")
            .jvm("-Djava.net.preferIPv6Addresses=true")
            .tune("bind", "::1")
            .tune("lanes", "tcp")
            .start()) {
      Clusters.assertCarriedBy("tcp", cluster.run(Jobs.blobs(100, 10_000, 4, 4)));
      assertThat(cluster.logs()).containsPattern("peers reach it at \\[[0:]+1]:\\d+");
    }
  }

  @Test
  void localMode() throws IOException {
    try (MiniCluster cluster = Clusters.railyard("local").size(0, 2).start()) {
      assertThat(cluster.run(Jobs.sumAndSort()).bytesByLane()).containsOnlyKeys("self");
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @Test
  void aBadValueStopsTheDriverAtStartUp() {
    assertThatThrownBy(() -> Clusters.railyard("bad").size(0, 1).tune("store", "tape").start())
        .hasMessageContaining(
            "spark.shuffle.railyard.store cannot be 'tape': expected one of file, memory, gpu");
  }
}
