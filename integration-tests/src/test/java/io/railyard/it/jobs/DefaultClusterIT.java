package io.railyard.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.SharedCluster;
import io.railyard.rig.Outcome;
import io.railyard.rig.SparkHome;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two executors on one host, where shared memory carries everything. */
final class DefaultClusterIT extends SharedCluster {

  @BeforeAll
  void start() throws IOException {
    // The only cluster of mvn verify, for which making the shared classes would not pay.
    cluster =
        Clusters.on(SparkHome.standard(), "default")
            .tune("fallback", "false")
            .tune("eager.threshold", "0")
            .start();
    // So that both executors are warm, and both get tasks from here on.
    cluster.run(Jobs.join(1000));
    cluster.removeShuffles();
  }

  @Test
  @Tag(Tier.QUICK)
  void sqlIsRightAndSoAreSparksMetrics() {
    Outcome<Long> outcome = cluster.run(Jobs.join(500_000));
    Clusters.assertCarriedBy("shm", outcome);
    assertThat(outcome.shuffle("read.localBytesRead") + outcome.shuffle("read.remoteBytesRead"))
        .isEqualTo(outcome.shuffle("write.bytesWritten"));
    assertThat(outcome.shuffle("read.recordsRead"))
        .isEqualTo(outcome.shuffle("write.recordsWritten"))
        .isBetween(1_000_001L, 1_000_008L);
    assertThat(outcome.shuffle("write.writeTime")).isPositive();
  }

  @Test
  @Tag(Tier.QUICK)
  void rddsWithTheJavaSerializer() {
    Clusters.assertCarriedBy("shm", cluster.run(Jobs.sumAndSort()));
    Outcome<Integer> outcome = cluster.run(Jobs.blobs(600, 50_000, 6, 5));
    Clusters.assertCarriedBy("shm", outcome);
    assertThat(
            outcome.shuffle("read.localBlocksFetched")
                + outcome.shuffle("read.remoteBlocksFetched"))
        .isEqualTo(6 * 5);
  }

  /** An allocator hook patches the C library's code, which makes those pages the process's own. */
  @Test
  @Tag(Tier.QUICK)
  void nothingHooksTheAllocatorOrLoadsCuda() throws IOException {
    for (ProcessHandle executor : cluster.executors()) {
      String maps = Files.readString(Path.of("/proc/" + executor.pid() + "/smaps"));
      assertThat(maps).contains("memfd:railyard").doesNotContainIgnoringCase("cuda");
      Matcher code =
          Pattern.compile("r.xp .*/libc\\.so\\.6\\n(?s:.*?)Anonymous: +(\\d+)").matcher(maps);
      assertThat(code.results().map(match -> match.group(1))).containsExactly("0");
    }
  }

  @Test
  @Tag(Tier.QUICK)
  void itListensWhereSparkDoesAndSaysSo() throws IOException {
    Matcher line =
        Pattern.compile("listening on 127.0.0.1, and peers reach it at 127.0.0.1:(\\d+)")
            .matcher(cluster.logs());
    assertThat(line.find()).isTrue();
    int port = Integer.parseInt(line.group(1));
    new Socket(InetAddress.getLoopbackAddress(), port).close();
    // That address of the same port is free, unless the listener has them all.
    new ServerSocket(port, 1, InetAddress.getByAddress(new byte[] {127, 0, 0, 2})).close();
  }

  @Test
  @Tag(Tier.QUICK)
  void anEmptyShuffle() {
    Outcome<Long> outcome =
        cluster.run(
            spark -> spark.range(0, 100, 1, 4).filter("hash(id) = 0").repartition(5).rdd().count());
    assertThat(outcome.value()).isZero();
    assertThat(outcome.bytesByLane()).isEmpty();
  }

  /** Runs a query that must return {@code answer}, and returns its final plan. */
  private Outcome<String> adaptive(String query, List<Long> answer, String... settings) {
    return cluster.run(
        shared -> {
          SparkSession spark = shared.newSession();
          Arrays.stream(settings)
              .map(entry -> entry.split("=", 2))
              .forEach(pair -> spark.conf().set("spark.sql." + pair[0], pair[1]));
          Dataset<Row> result = spark.sql(query);
          Row row = result.collectAsList().get(0);
          assertThat(List.of(row.getLong(0), row.getLong(1))).isEqualTo(answer);
          return result.queryExecution().executedPlan().toString();
        });
  }

  @Test
  @Tag(Tier.QUICK)
  void coalescedPartitions() {
    Outcome<String> outcome =
        adaptive(
            "SELECT count(*), sum(n) FROM (SELECT id % 50000, count(*) n FROM range(0, 200000, 1,"
                + " 8) GROUP BY 1)",
            List.of(50_000L, 200_000L), "shuffle.partitions=100");
    assertThat(outcome.value()).contains("AQEShuffleRead coalesced");
    Clusters.assertCarriedBy("shm", outcome);
  }

  @Test
  @Tag(Tier.QUICK)
  void skewSplitsReadOnlyTheirOwnMaps() {
    Outcome<String> outcome =
        adaptive(
            """
            SELECT count(*), sum(v + r.id - k)
            FROM (SELECT if(id % 10 = 0, id, 5) k, id v FROM range(0, 300000, 1, 10))
            JOIN range(0, 300000, 1, 4) r ON k = r.id
            """,
            List.of(300_000L, 300_000L * 299_999 / 2),
            "autoBroadcastJoinThreshold=-1",
            "adaptive.skewJoin.skewedPartitionThresholdInBytes=100k",
            "adaptive.advisoryPartitionSizeInBytes=100k");
    assertThat(outcome.value()).contains("skew=true");
    Clusters.assertCarriedBy("shm", outcome);
  }

  @Test
  @Tag(Tier.QUICK)
  void localReads() {
    Outcome<String> outcome =
        adaptive(
            "SELECT count(*), sum(a.id) FROM range(0, 200000, 1, 8) a JOIN range(0, 1000, 1, 4) b"
                + " ON a.id % 1000 = b.id",
            List.of(200_000L, 200_000L * 199_999 / 2),
            "autoBroadcastJoinThreshold=-1",
            "adaptive.autoBroadcastJoinThreshold=100k");
    assertThat(outcome.value()).contains("AQEShuffleRead local");
    assertThat(outcome.bytesByLane()).containsKey("self").doesNotContainKeys("tcp", "spark");
  }

  @Test
  @Tag(Tier.QUICK)
  void removingAShuffleFreesItsFilesOnReadersToo() throws IOException {
    Clusters.assertCarriedBy(
        "shm",
        cluster.run(
            spark ->
                Jobs.check(Jobs.kept(Jobs.shuffled(spark, 200, 100_000, 4, 4)), 200, 100_000)));
    assertThat(Clusters.shuffleFiles(cluster)).hasSize(4 * 3);
    List<String> open = Clusters.openShuffleFiles(cluster);
    assertThat(open.size())
        .as("files that a reader has open besides their owner")
        .isGreaterThan(Set.copyOf(open).size());
  }

  @Test
  @Tag(Tier.QUICK)
  void aCorruptBlockIsAFetchFailureAndSparkRecomputesIt() {
    String local = cluster.localDir().toString();
    Outcome<Integer> outcome =
        cluster.run(
            spark -> {
              JavaPairRDD<Long, byte[]> shuffled = Jobs.shuffled(spark, 200, 10_000, 4, 4);
              shuffled.count();
              try (Stream<Path> files = Files.walk(Path.of(local))) {
                Path data =
                    files
                        .filter(file -> file.toString().endsWith(".data"))
                        .findFirst()
                        .orElseThrow();
                byte[] bytes = Files.readAllBytes(data);
                bytes[bytes.length / 3] ^= 1;
                Files.write(data, bytes);
              }
              return Jobs.check(shuffled, 200, 10_000);
            });
    assertThat(outcome.failures())
        .isNotEmpty()
        .allSatisfy(
            failure ->
                assertThat(failure)
                    .startsWith("FetchFailed(BlockManagerId(")
                    .containsPattern(
                        "Block shuffle_\\w+ is corrupted due to DISK_ISSUE: .*its checksum fails"));
  }

  @Test
  @Tag(Tier.SLOW)
  void aBlockLargerThanMemoryAndThan2GiB() {
    int count = 2200;
    Outcome<Integer> outcome =
        cluster.run(
            spark -> {
              // One block. Both executors read it at once, so one of them must fetch it.
              JavaRDD<Row> block =
                  spark
                      .createDataFrame(
                          Jobs.context(spark)
                              .parallelize(LongStream.range(0, count).boxed().toList(), 1)
                              .map(key -> RowFactory.create(key, Jobs.value(key, 1_000_000))),
                          StructType.fromDDL("key LONG, value BINARY"))
                      .repartition(1)
                      .javaRDD();
              return (int)
                  block
                      .union(block)
                      .filter(
                          row -> Arrays.equals(row.getAs(1), Jobs.value(row.getLong(0), 1_000_000)))
                      .count();
            });
    assertThat(outcome.value()).isEqualTo(2 * count);
    Clusters.assertCarriedBy("shm", outcome);
    assertThat(outcome.shuffle("read.remoteBlocksFetched")).isEqualTo(1);
    assertThat(outcome.shuffle("read.remoteBytesRead")).isGreaterThan(1L << 31);
  }
}
