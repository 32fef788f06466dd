package io.railyard.it.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Jobs;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What Spark reports of a job, beside what stock Spark reports. */
final class MetricsIT {
  private static final List<String> COUNTS =
      List.of(
          "read.localBlocksFetched",
          "read.remoteBlocksFetched",
          "read.localBytesRead",
          "read.remoteBytesRead",
          "read.recordsRead",
          "write.bytesWritten",
          "write.recordsWritten");

  /** One map on each executor, of the same rows, and one task that reads 20 partitions. */
  private static Outcome<Long> coalesced(MiniCluster cluster, boolean batches) throws IOException {
    Gate both = Gate.in(cluster);
    return cluster.run(
        shared -> {
          SparkSession spark = shared.newSession();
          spark.conf().set("spark.sql.shuffle.partitions", 20);
          spark.conf().set("spark.sql.adaptive.coalescePartitions.parallelismFirst", false);
          spark.conf().set("spark.sql.adaptive.fetchShuffleBlocksInBatch", batches);
          JavaRDD<Row> rows =
              Jobs.context(spark)
                  .parallelize(List.of(0, 1), 2)
                  .flatMap(
                      map -> {
                        both.meet();
                        return LongStream.range(0, 4000)
                            .mapToObj(key -> RowFactory.create(key, Jobs.value(key, 1000)))
                            .iterator();
                      });
          return (long)
              spark
                  .createDataFrame(rows, StructType.fromDDL("key LONG, value BINARY"))
                  .repartition(functions.col("key"))
                  .collectAsList()
                  .size();
        });
  }

  private static List<Outcome<Long>> outcomes(ClusterSpec spec, String hostLocal)
      throws IOException {
    try (MiniCluster cluster = spec.set("spark.shuffle.readHostLocalDisk", hostLocal).start()) {
      return List.of(
          coalesced(cluster, /* batches= */ true), coalesced(cluster, /* batches= */ false));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void blocksAndBytesAreCountedAsStockCountsThem(String hostLocal) throws IOException {
    List<Outcome<Long>> stock =
        outcomes(
            Clusters.railyard("metrics-stock")
                .unset("spark.shuffle.manager")
                .unset("spark.plugins"),
            hostLocal);
    List<Outcome<Long>> ours =
        outcomes(Clusters.railyard("metrics").tune("encoding", "rows"), hostLocal);
    for (int i = 0; i < 2; i++) {
      assertThat(stock.get(i).bytesByLane()).isEmpty();
      Clusters.assertCarriedBy("shm", ours.get(i), hostLocal.equals("true"));
      assertThat(COUNTS.stream().map(ours.get(i)::shuffle))
          .isEqualTo(COUNTS.stream().map(stock.get(i)::shuffle).toList());
      assertThat(ours.get(i).shuffle("read.localBlocksFetched"))
          .isEqualTo((i == 0 ? 1L : 20L) * (hostLocal.equals("true") ? 2 : 1));
    }
    assertThat(ours.get(0).shuffle("read.remoteReqsDuration") > 0)
        .isEqualTo(hostLocal.equals("false"));
  }
}
