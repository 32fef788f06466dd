package io.railyard.it.support;

import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import java.io.IOException;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** A shuffle with one large block on each of two executors, and a reducer that stops inside one. */
public final class TwoOwners {
  public static final int COUNT = 600;
  public static final int LENGTH = 100_000;

  private TwoOwners() {}

  /** Writes and keeps the shuffle. Its reducer stops at the first value of the other executor's. */
  public static Job<Integer> pausingAt(MiniCluster cluster, Gate gate) throws IOException {
    Gate both = Gate.in(cluster);
    return spark -> {
      JavaPairRDD<Long, byte[]> shuffled = Jobs.kept(shuffle(spark, both, 1));
      return Jobs.check(
          shuffled.mapToPair(
              pair -> {
                if (isRemote(pair._1())) {
                  gate.pass();
                }
                return pair;
              }),
          COUNT,
          LENGTH);
    };
  }

  /** In a task: whether the other executor wrote that key. */
  public static boolean isRemote(long key) {
    return key / (COUNT / 2) != Written.map;
  }

  public static JavaPairRDD<Long, byte[]> shuffle(SparkSession spark, Gate both, int reducers) {
    return Jobs.context(spark)
        .parallelize(List.of(0, 1), 2)
        .flatMapToPair(
            map -> {
              both.meet();
              Written.map = map;
              return LongStream.range(map * (COUNT / 2L), (map + 1) * (COUNT / 2L))
                  .mapToObj(key -> new Tuple2<>(key, Jobs.value(key, LENGTH)))
                  .iterator();
            })
        .partitionBy(new HashPartitioner(reducers));
  }

  /** Reads the shuffle that was kept last, with a task on each of two executors at least. */
  public static Job<Integer> readAgain(MiniCluster cluster) throws IOException {
    return readAgain(cluster, LENGTH);
  }

  public static Job<Integer> readAgain(MiniCluster cluster, int length) throws IOException {
    Gate both = Gate.in(cluster);
    return spark ->
        Jobs.check(
            Jobs.lastKept()
                .mapPartitionsToPair(
                    pairs -> {
                      both.meet();
                      return pairs;
                    }),
            COUNT,
            length);
  }

  /** Writes and keeps a shuffle for four reducers, and reads it. */
  public static Job<Integer> spread(MiniCluster cluster) throws IOException {
    Gate both = Gate.in(cluster);
    return spark -> Jobs.check(Jobs.kept(shuffle(spark, both, 4)), COUNT, LENGTH);
  }

  /** The map that this executor ran last. */
  private static final class Written {
    static volatile int map = -1;
  }
}
