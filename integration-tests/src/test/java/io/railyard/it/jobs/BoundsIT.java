package io.railyard.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Gauges;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.SharedCluster;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.Job;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What an executor holds must not follow the size or the number of its shuffles. */
final class BoundsIT extends SharedCluster {
  private static final long MIB = 1 << 20;
  private static final int OPEN_FILES = 32;

  @BeforeAll
  void start() throws IOException {
    // With the whole heap resident from the start, any growth of the process is off the heap.
    cluster =
        Clusters.railyard("bounds")
            .jvm("-Xms1g", "-XX:+AlwaysPreTouch")
            .set("spark.serializer", Clusters.KRYO)
            .tune("registrations", Integer.toString(OPEN_FILES))
            .tune("eager.threshold", "0")
            .start();
  }

  private void assertGrowth(Map<String, Map<String, Long>> before, Map<String, Long> limits) {
    Map<String, Map<String, Long>> after = Gauges.read(cluster);
    System.out.println(before + "\n" + after);
    assertThat(after.keySet()).isEqualTo(before.keySet());
    after.forEach(
        (executor, figures) ->
            limits.forEach(
                (name, limit) ->
                    assertThat(figures.get(name) - before.get(executor).get(name))
                        .as("growth of " + name)
                        .isLessThanOrEqualTo(limit)));
  }

  @Test
  @Tag(Tier.SLOW)
  void eightGigabytesTakeNoMoreOffHeapMemoryThanATenthOfThat() {
    Clusters.assertCarriedBy("shm", cluster.run(Jobs.blobs(8_000, 100_000, 8, 16)));
    Map<String, Map<String, Long>> before = Gauges.read(cluster);
    cluster.removeShuffles();
    Outcome<Integer> large = cluster.run(Jobs.blobs(80_000, 100_000, 80, 16));
    Clusters.assertCarriedBy("shm", large);
    assertThat(large.shuffle("write.bytesWritten")).isGreaterThan(8_000_000_000L);
    assertGrowth(
        before, Map.of("memoryReserved", 8 * MIB, "direct", 2 * MIB, "peakResident", 48 * MIB));
    assertThat(Gauges.read(cluster).values())
        .allSatisfy(
            figures ->
                assertThat(figures.get("peakResident"))
                    .as("the heap and Spark's default overhead")
                    .isLessThan((1024 + 384) * MIB));
  }

  @Test
  void aSlowReducerKeepsItsPrefetchAndNoLease() throws IOException {
    Gate gate = Gate.in(cluster);
    CompletableFuture<Outcome<Integer>> job =
        Clusters.submit(cluster, TwoOwners.pausingAt(cluster, gate));
    String reader = gate.awaitArrival();
    // The prefetch and the chunk being read, which stay charged until they are consumed.
    Clusters.patiently()
        .during(Duration.ofSeconds(2))
        .untilAsserted(
            () -> {
              assertThat(Gauges.read(cluster, reader).get("memoryUsed"))
                  .isBetween(4 * MIB, 9 * MIB);
              assertThat(Gauges.read(cluster).values())
                  .allSatisfy(figures -> assertThat(figures).containsEntry("leases", 0L));
            });
    gate.open();
    Clusters.assertCarriedBy("shm", job.join());
  }

  /** None of them is removed meanwhile. */
  private static Job<Integer> shuffles(int count) {
    return spark -> {
      for (int done = 0; done < count; done += 50) {
        JavaPairRDD<Long, byte[]> chain = Jobs.shuffled(spark, 20, 5000, 2, 2);
        for (int link = 1; link < 50; link++) {
          chain = chain.coalesce(2).partitionBy(new ByBit(link % 4));
          Jobs.kept(chain);
        }
        Jobs.check(chain, 20, 5000);
      }
      return count;
    };
  }

  private static final class ByBit extends Partitioner {
    private static final long serialVersionUID = 1;
    private final int bit;

    ByBit(int bit) {
      this.bit = bit;
    }

    @Override
    public int numPartitions() {
      return 2;
    }

    @Override
    public int getPartition(Object key) {
      return (int) ((Long) key >> bit & 1);
    }
  }

  @Test
  @Tag(Tier.SLOW)
  void aThousandShufflesLeaveThreadsDescriptorsAndMappingsFlat() throws IOException {
    cluster.run(shuffles(50));
    Map<String, Map<String, Long>> before = Gauges.read(cluster);
    Clusters.assertCarriedBy("shm", cluster.run(shuffles(1000)));
    assertThat(Clusters.shuffleFiles(cluster)).hasSizeGreaterThan(1000 * 2 * 3);
    assertGrowth(before, Map.of("threads", 10L, "descriptors", 8L, "mappings", 8L));
  }
}
