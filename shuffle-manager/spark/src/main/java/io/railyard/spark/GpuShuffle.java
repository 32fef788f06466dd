package io.railyard.spark;

import java.io.Serializable;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Shuffles buffers from GPU to GPU. It needs Railyard, with {@code store=gpu}. */
public final class GpuShuffle {
  private GpuShuffle() {}

  /**
   * Sends each buffer to the partition that its key names, through an ordinary shuffle dependency.
   *
   * <p>Each buffer of a map task is copied before the next one is requested, so the task may then
   * reuse or free it. A reduce task gets each buffer whole, aligned to 256 bytes, with its
   * partition as the key. The buffer is valid until the task takes the next one or ends, so do not
   * cache or collect the result. Railyard waits for the GPU's queued work before it copies a buffer
   * or takes one back.
   */
  public static JavaPairRDD<Integer, DeviceBuffer> exchange(
      JavaPairRDD<Integer, DeviceBuffer> buffers, int partitions) {
    if (partitions < 1) {
      throw new IllegalArgumentException("a shuffle needs at least 1 partition, not " + partitions);
    }
    // Use JDK types, because a session's class loader may hold a second copy of DeviceBuffer.
    JavaPairRDD<Integer, long[]> plain =
        buffers.mapToPair(
            pair -> {
              if (pair._1() < 0 || pair._1() >= partitions) {
                throw new IllegalArgumentException(
                    "a buffer for partition %d, where there are %d"
                        .formatted(pair._1(), partitions));
              }
              return new Tuple2<>(pair._1(), new long[] {pair._2().address(), pair._2().length()});
            });
    ClassTag<Integer> key = ClassTag$.MODULE$.apply(Integer.class);
    ClassTag<long[]> value = ClassTag$.MODULE$.apply(long[].class);
    ShuffledRDD<Integer, long[], long[]> shuffled =
        new ShuffledRDD<>(plain.rdd(), new HashPartitioner(partitions), key, value, value);
    return JavaPairRDD.fromRDD(shuffled.setSerializer(new Marker()), key, value)
        .mapValues(range -> new DeviceBuffer(range[0], range[1]));
  }

  static boolean made(ShuffleDependency<?, ?, ?> dependency) {
    return dependency.serializer().getClass().getName().equals(Marker.class.getName());
  }

  /**
   * Marks a GPU shuffle for Railyard's manager. Any other manager would shuffle the addresses
   * instead of the bytes, so this serializer throws when it is used.
   */
  private static final class Marker extends Serializer implements Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public SerializerInstance newInstance() {
      throw new IllegalStateException(
          "GpuShuffle needs Railyard as the shuffle manager, and active; see the driver's"
              + " warnings");
    }
  }
}
