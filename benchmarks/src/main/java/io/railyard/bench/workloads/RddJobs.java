package io.railyard.bench.workloads;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Comparator;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Jobs whose records are objects, so that a serializer handles each. */
final class RddJobs {
  private static final int KEY = 10;
  private static final int VALUE = 90;
  private static final int ROW_DIGITS = 32;
  private static final byte[] DIGITS = "0123456789ABCDEF".getBytes(US_ASCII);
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private RddJobs() {}

  /** Sorts records of 100 bytes by their random 10-byte keys, and checks the order. */
  static String teraSort(SparkSession spark, long count, int maps, int reducers) {
    JavaPairRDD<byte[], byte[]> sorted =
        numbers(spark, count, maps)
            .mapToPair(RddJobs::teraRecord)
            .repartitionAndSortWithinPartitions(
                new KeyRanges(reducers),
                (Comparator<byte[]> & Serializable) Arrays::compareUnsigned);
    ((ShuffledRDD<?, ?, ?>) sorted.rdd())
        .setSerializer(new KryoSerializer(spark.sparkContext().getConf()));
    return Digest.of(
        sorted.rdd().toJavaRDD(),
        () -> {
          byte[][] last = {new byte[0]};
          CRC32C crc = new CRC32C();
          return record -> {
            if (Arrays.compareUnsigned(last[0], record._1()) > 0) {
              throw new IllegalStateException("the keys are out of order");
            }
            last[0] = record._1();
            crc.reset();
            crc.update(record._1());
            crc.update(record._2());
            return crc.getValue();
          };
        });
  }

  /** As in TeraGen, a value is the row's number in hexadecimal, then random digits in fours. */
  private static Tuple2<byte[], byte[]> teraRecord(long row) {
    SplittableRandom random = new SplittableRandom(row);
    byte[] key = new byte[KEY];
    LONG.set(key, 2, random.nextLong());
    LONG.set(key, 0, random.nextLong());
    byte[] value = new byte[VALUE];
    long filler = random.nextLong();
    for (int i = 0; i < ROW_DIGITS; i++) {
      value[ROW_DIGITS - 1 - i] = DIGITS[i < 16 ? (int) (row >>> (4 * i)) & 15 : 0];
    }
    for (int i = 0; i < VALUE - ROW_DIGITS; i++) {
      value[ROW_DIGITS + i] = DIGITS[(int) (filler >>> (i & ~3)) & 15];
    }
    return new Tuple2<>(key, value);
  }

  static String reduceByKey(SparkSession spark, long count, int keys, int partitions) {
    return Digest.of(
        numbers(spark, count, partitions)
            .mapToPair(row -> new Tuple2<>(new SplittableRandom(row).nextLong(keys), row))
            .reduceByKey(Long::sum)
            .rdd()
            .toJavaRDD(),
        () -> pair -> (pair._1() + 1) * pair._2());
  }

  private static JavaRDD<Long> numbers(SparkSession spark, long count, int partitions) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(IntStream.range(0, partitions).boxed().toList(), partitions)
        .flatMap(
            part ->
                LongStream.range(count * part / partitions, count * (part + 1) / partitions)
                    .iterator());
  }

  /** Equal ranges of the first two bytes of a key. */
  private static final class KeyRanges extends Partitioner {
    private static final long serialVersionUID = 1;

    private final int count;

    KeyRanges(int count) {
      this.count = count;
    }

    @Override
    public int numPartitions() {
      return count;
    }

    @Override
    public int getPartition(Object key) {
      return (int) ((((long) LONG.get((byte[]) key, 0) >>> 48) * count) >>> 16);
    }
  }
}
