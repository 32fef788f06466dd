package io.railyard.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.shuffle.fetch.BlockStream;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.spark.runtime.RailyardRuntime;
import io.railyard.spark.runtime.SparkSettings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.HashPartitioner;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.storage.ShuffleBlockId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The outputs of Spark's own writers, under Railyard's manager and without it. */
final class SparksWritersTest {
  private static final int ROWS = 20_000;

  /** Records go through the sort, bypass and unsafe writers, in that order. */
  private static List<JavaPairRDD<Integer, Long>> shuffles(LocalSpark spark) {
    JavaPairRDD<Integer, Long> pairs = spark.pairs(ROWS, 3);
    return List.of(
        pairs.reduceByKey(Long::sum, 5),
        pairs.partitionBy(new HashPartitioner(5)),
        pairs.partitionBy(new HashPartitioner(300)));
  }

  private static void checkAnswers(LocalSpark spark) {
    for (JavaPairRDD<Integer, Long> shuffled : shuffles(spark)) {
      long before = spark.selfBytes();
      assertThat(shuffled.values().reduce(Long::sum)).isEqualTo(ROWS * (ROWS - 1L) / 2);
      assertThat(spark.selfBytes()).isGreaterThan(before);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1000, Integer.MAX_VALUE})
  void theirBytesPassThroughTheSinkAndSoNeedNoFile(int spillThreshold) {
    try (LocalSpark spark =
        new LocalSpark(
            "@writer=false",
            "@store=memory",
            "spark.shuffle.spill.numElementsForceSpillThreshold=" + spillThreshold)) {
      checkAnswers(spark);
      assertThat(spark.files()).noneMatch(name -> name.contains("shuffle"));
    }
  }

  /** Under the old protocol the second attempt has the first one's map id, and other bytes. */
  @Test
  void anAttemptThatSparkDoesNotCommitLeavesTheChecksumsAlone() {
    try (LocalSpark spark =
        new LocalSpark(
            "spark.shuffle.useOldFetchProtocol=true",
            "spark.shuffle.compress=false",
            "@store=memory")) {
      JavaPairRDD<Integer, Long> shuffled =
          spark
              .pairs(100, 1)
              .mapValues(value -> (long) TaskContext.get().stageId())
              .partitionBy(new HashPartitioner(2));
      List<Long> first = shuffled.values().collect();
      ((MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker())
          .unregisterAllMapAndMergeOutput(LocalSpark.dependencyOf(shuffled).shuffleId());
      assertThat(shuffled.values().collect()).hasSize(100).isEqualTo(first);
    }
  }

  @Test
  void theRuntimeFetchesAnyBlocksOfAnotherManager() throws IOException {
    try (LocalSpark spark = new LocalSpark("spark.shuffle.manager=sort")) {
      JavaPairRDD<Integer, Long> shuffled = shuffles(spark).get(1);
      assertThat(shuffled.count()).isEqualTo(ROWS);
      int shuffleId = LocalSpark.dependencyOf(shuffled).shuffleId();
      RailyardRuntime runtime =
          new RailyardRuntime(new SparkSettings(SparkEnv.get().conf(), Map.of()));
      runtime.startDriver(spark.context.sc());
      OwnerBlocks wanted = new OwnerBlocks("this executor", null, 3);
      ByteArrayOutputStream expected = new ByteArrayOutputStream();
      for (int[] block : new int[][] {{2, 4}, {0, 3}, {0, 1}}) {
        wanted.add(block[0], block[1], 1);
        try (InputStream in =
            SparkEnv.get()
                .blockManager()
                .getLocalBlockData(new ShuffleBlockId(shuffleId, block[0], block[1]))
                .createInputStream()) {
          in.transferTo(expected);
        }
      }
      Set<String> lanes = new HashSet<>();
      try (BlockStream blocks =
          runtime
              .startExecutor()
              .fetcher()
              .open(shuffleId, List.of(wanted), (owner, lane, bytes, ended) -> lanes.add(lane))) {
        assertThat(blocks.readAllBytes()).isNotEmpty().isEqualTo(expected.toByteArray());
      } finally {
        runtime.stop();
      }
      assertThat(lanes).containsExactly("self");
    }
  }
}
