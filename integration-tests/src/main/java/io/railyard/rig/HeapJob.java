package io.railyard.rig;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;

/** Jobs that each stress memory in a different way. Each throws unless its answer is right. */
public enum HeapJob {
  FINISHED_READERS("12,000 readers in one task") {
    @Override
    void run(SparkSession spark) {
      expect(
          12_000 * 40, numbers(spark, 12_000, 1).cartesian(blobs(spark, 40, 1000, 1, 1)).count());
    }
  },
  UNFINISHED_READERS("400 readers of 1.2 MB, left unfinished") {
    @Override
    void run(SparkSession spark) {
      expect(400, firstOfEach(blobs(spark, 4800, 100_000, 2, 400)));
    }
  },
  UNFINISHED_SQL_READERS("The same in SQL") {
    @Override
    void run(SparkSession spark) {
      expect(400, firstOfEach(rows(spark, 9600, 50_000, 2).repartition(400).javaRDD()));
    }
  },
  FEW_PARTITIONS("A map of 400 MB to 8 partitions, beside 200 MB of the job's own") {
    @Override
    void run(SparkSession spark) {
      writeBesideOwnMemory(spark, 8);
    }
  },
  OFF_HEAP(
      "The same to 300 partitions, with an off-heap pool",
      "spark.memory.offHeap.enabled=true",
      "spark.memory.offHeap.size=1g") {
    @Override
    void run(SparkSession spark) {
      writeBesideOwnMemory(spark, 300);
    }
  },
  SPILL_THRESHOLD(
      "The same with a spill threshold instead",
      Keys.THRESHOLD + 50_000,
      "spark.buffer.pageSize=1m") {
    @Override
    void run(SparkSession spark) {
      writeBesideOwnMemory(spark, 300);
    }
  },
  MANY_SLOTS("32 maps at once of SQL rows of 8 KB, beside 425 MB of the job's own") {
    @Override
    void run(SparkSession spark) {
      byte[][] own = new byte[4250][100_000];
      try {
        Dataset<Row> rows = rows(spark, 32_000, 8000, 32);
        expect(32_000, rows.repartition(2, rows.col("id")).queryExecution().toRdd().count());
      } finally {
        Reference.reachabilityFence(own);
      }
    }
  },

  UNEVEN_SORT("Sorting 200 values of 3 MB, every 64th of one byte", Keys.THRESHOLD + 20) {
    @Override
    void run(SparkSession spark) {
      expect(
          200,
          numbers(spark, 200, 1)
              .mapToPair(n -> new Tuple2<>(-n, new byte[n % 64 == 0 ? 1 : 3_000_000]))
              .repartitionAndSortWithinPartitions(new HashPartitioner(1))
              .count());
    }
  },
  SMALL_SORT("Sorting a million small records") {
    @Override
    void run(SparkSession spark) {
      expect(
          1_000_000,
          numbers(spark, 1_000_000, 4)
              .mapToPair(n -> new Tuple2<>(n * 0x9E3779B97F4A7C15L, new byte[90]))
              .sortByKey(true, 2)
              .count());
    }
  },
  HUGE_SQL_ROWS("SQL rows of 40 MB") {
    @Override
    void run(SparkSession spark) {
      Dataset<Row> rows = rows(spark, 12, 40_000_000, 1);
      expect(12, rows.repartition(4, rows.col("id")).queryExecution().toRdd().count());
    }
  },
  WIDE_SQL_ROWS("SQL rows of 2,000 columns") {
    @Override
    void run(SparkSession spark) {
      int columns = 2000;
      StructType schema =
          StructType.fromDDL(
              IntStream.range(0, columns)
                  .mapToObj(column -> "c" + column + " LONG")
                  .collect(Collectors.joining(",")));
      JavaRDD<Row> rows =
          numbers(spark, 10_000, 2)
              .map(n -> RowFactory.create(new Random(n).longs(columns, 0, 1000).boxed().toArray()));
      Dataset<Row> shuffled =
          spark.createDataFrame(rows, schema).repartition(8, functions.col("c0"));
      expect(10_000, shuffled.queryExecution().toRdd().count());
    }
  },
  MANY_SQL_PARTITIONS("SQL rows to 20,000 partitions", "spark.sql.shuffle.partitions=20000") {
    @Override
    void run(SparkSession spark) {
      Dataset<Row> rows = spark.range(0, 3_000_000, 1, 2).selectExpr("id", "id % 1000 AS other");
      expect(3_000_000, rows.repartition(rows.col("id")).queryExecution().toRdd().count());
    }
  },
  GROUPS("Grouping and combining 200 MB") {
    @Override
    void run(SparkSession spark) {
      JavaPairRDD<Long, byte[]> pairs =
          numbers(spark, 200_000, 4).mapToPair(n -> new Tuple2<>(n % 5000, new byte[1000]));
      expect(5000, pairs.groupByKey(4).join(pairs.reduceByKey((a, b) -> a, 4)).count());
    }
  },
  JOIN("A sort-merge join of 3 million rows", "spark.sql.autoBroadcastJoinThreshold=-1") {
    @Override
    void run(SparkSession spark) {
      expect(3_000_000, spark.range(0, 3_000_000, 1, 4).join(spark.range(3_000_000), "id").count());
    }
  },
  SQL_SORT("An SQL sort of 3 million rows by two keys") {
    @Override
    void run(SparkSession spark) {
      Dataset<Row> rows =
          spark.range(0, 3_000_000, 1, 2).selectExpr("string(id % 1000) AS a", "hash(id) AS b");
      Dataset<Row> sorted = rows.repartition(2, rows.col("a")).sortWithinPartitions("a", "b");
      expect(3_000_000, sorted.queryExecution().toRdd().count());
    }
  },
  HUGE_SQL_SORT("An SQL sort of rows of 20 MB") {
    @Override
    void run(SparkSession spark) {
      Dataset<Row> rows = rows(spark, 16, 20_000_000, 1);
      Dataset<Row> sorted = rows.repartition(2, rows.col("id")).sortWithinPartitions("id");
      expect(16, sorted.queryExecution().toRdd().count());
    }
  },
  JOIN_BELOW_A_SORT(
      "A join that makes 6,000 rows of one of 96 KB, below a sort",
      "spark.sql.autoBroadcastJoinThreshold=-1") {
    @Override
    void run(SparkSession spark) {
      Dataset<Row> doc =
          spark.range(1).selectExpr("id AS k", "repeat('x', 96000 + int(id)) AS body");
      Dataset<Row> hits = spark.range(6000).selectExpr("id div 6000 AS k", "id AS n");
      Dataset<Row> sorted = doc.join(hits, "k").sortWithinPartitions(functions.desc("n"));
      expect(6000, sorted.queryExecution().toRdd().count());
    }
  },
  MANY_BLOCKS("200 maps to 5,000 partitions") {
    @Override
    void run(SparkSession spark) {
      expect(100_000, blobs(spark, 100_000, 10, 200, 5000).coalesce(4).count());
    }
  };

  private static final class Keys {
    static final String THRESHOLD = "spark.shuffle.spill.numElementsForceSpillThreshold=";
  }

  private final String title;
  private final String settings;

  HeapJob(String title, String... settings) {
    this.title = title;
    this.settings = String.join(" ", settings);
  }

  abstract void run(SparkSession spark);

  public String title() {
    return title;
  }

  /** Runs it in local mode. Spark's own floor of 450 MiB is lifted. */
  public boolean passes(ClusterSpec side, int heapMiB, Duration limit)
      throws IOException, InterruptedException {
    side.size(0, this == MANY_SLOTS ? 32 : 2)
        .jvm(
            "-Xmx" + heapMiB + "m",
            "-XX:+UseG1GC",
            "-XX:TieredStopAtLevel=1",
            // With more tasks than cores, LZ4's native calls hold up the collector, and the JVM
            // reports a full heap that is not full (JDK-8192647). Later JDKs lack the option.
            "-XX:+IgnoreUnrecognizedVMOptions",
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:GCLockerRetryAllocationCount=100")
        .set("spark.executor.extraJavaOptions", "")
        .set("spark.executor.memory", heapMiB + "m")
        .set("spark.testing.reservedMemory", "0")
        .set("spark.unsafe.exceptionOnMemoryLeak", "true")
        .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    Pattern.compile(" ")
        .splitAsStream(settings)
        .map(entry -> entry.split("=", 2))
        .filter(pair -> pair.length == 2)
        .forEach(pair -> side.set(pair[0], pair[1]));
    Path home = ClusterSpec.newFolder("heap");
    Process driver =
        side.submit(home, "--class", HeapJob.class.getName(), "spark-internal", name()).start();
    try {
      if (!driver.waitFor(limit.toSeconds(), SECONDS)) {
        return false;
      }
      if (driver.exitValue() != 0 && !MiniCluster.logs(home).contains("OutOfMemory")) {
        throw new IOException(this + " failed, and not for lack of memory; see " + home);
      }
      return driver.exitValue() == 0;
    } finally {
      driver.destroyForcibly().waitFor();
      FileUtils.deleteDirectory(home.resolve("local").toFile());
    }
  }

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      valueOf(args[0]).run(spark);
    }
  }

  private static void expect(long expected, long actual) {
    if (actual != expected) {
      throw new IllegalStateException(actual + " rows, where " + expected + " are right");
    }
  }

  private static void writeBesideOwnMemory(SparkSession spark, int partitions) {
    byte[][] own = new byte[2000][100_000];
    try {
      expect(2_000_000, blobs(spark, 2_000_000, 200, 1, partitions).count());
    } finally {
      Reference.reachabilityFence(own);
    }
  }

  private static JavaRDD<Long> numbers(SparkSession spark, int count, int maps) {
    return spark.sparkContext().range(0, count, 1, maps).toJavaRDD().map(n -> (Long) n);
  }

  private static byte[] noise(long seed, int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  private static JavaRDD<byte[]> blobs(
      SparkSession spark, int count, int length, int maps, int reducers) {
    return numbers(spark, count, maps)
        .mapToPair(n -> new Tuple2<>(n, noise(n, length)))
        .partitionBy(new HashPartitioner(reducers))
        .values();
  }

  private static Dataset<Row> rows(SparkSession spark, int count, int length, int maps) {
    return spark.createDataFrame(
        numbers(spark, count, maps).map(n -> RowFactory.create(n, noise(n, length))),
        StructType.fromDDL("id LONG, value BINARY"));
  }

  private static <T> long firstOfEach(JavaRDD<T> partitions) {
    return partitions.mapPartitions(each -> List.of(each.next()).iterator()).coalesce(1).count();
  }
}
