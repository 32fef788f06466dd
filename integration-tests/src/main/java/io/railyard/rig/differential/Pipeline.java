package io.railyard.rig.differential;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Function1;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * A job of several shuffles that passes every row through once, so that its answer is known without
 * running it.
 */
record Pipeline(int rows, int valueBytes, List<Step> steps) implements Serializable {
  /** The slots of two executors, so that a barrier stage uses both. */
  static final int SLOTS = 4;

  /** What follows a shuffle. */
  enum Step {
    PLAIN,
    /** Spark's own writer makes the next map outputs. */
    COMBINING,
    /** Rows are partitioned by their order of arrival, which differs between attempts. */
    NON_DETERMINISTIC,
    BARRIER,
    /** The next stage reads two shuffles. */
    UNION
  }

  static Pipeline any(RandomChoices choices) {
    List<Step> steps = new ArrayList<>();
    for (int left = 1 + choices.below(3); left > 0; left--) {
      steps.add(choices.pick(Step.values()));
    }
    return new Pipeline(choices.pick(200, 3000), choices.pick(10, 8000), List.copyOf(steps));
  }

  /** A lower bound on the number of the job's tasks. */
  int tasks() {
    return SLOTS * (2 + steps.size());
  }

  /** Throws unless every row arrives once and unchanged. */
  void run(SparkSession spark) {
    JavaPairRDD<Integer, byte[]> pairs =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.range(0, rows).boxed().toList(), 2 * SLOTS)
            .mapToPair(key -> new Tuple2<>(key, value(key)));
    for (Step step : steps) {
      pairs = after(step, slowly(pairs));
    }
    // Spark aborts a job when it must repeat a non-deterministic stage under finished result tasks.
    // One result task is never partly finished.
    List<Integer> intact =
        slowly(pairs)
            .partitionBy(new HashPartitioner(1))
            .filter(pair -> Arrays.equals(pair._2(), value(pair._1())))
            .keys()
            .collect();
    if (!intact.stream().sorted().toList().equals(IntStream.range(0, rows).boxed().toList())) {
      throw new IllegalStateException(
          intact.size() + " rows arrived intact, and not each of " + rows);
    }
  }

  private byte[] value(int key) {
    byte[] bytes = new byte[valueBytes];
    new SplittableRandom(key).nextBytes(bytes);
    return bytes;
  }

  /** Tasks end at different times, so that a fault finds some finished and some not. */
  private static JavaPairRDD<Integer, byte[]> slowly(JavaPairRDD<Integer, byte[]> pairs) {
    return pairs.mapPartitionsToPair(
        each -> {
          Thread.sleep(60L * (TaskContext.getPartitionId() % SLOTS));
          return each;
        });
  }

  private static JavaPairRDD<Integer, byte[]> after(Step step, JavaPairRDD<Integer, byte[]> pairs) {
    return switch (step) {
      case PLAIN -> pairs.partitionBy(new HashPartitioner(7));
      case COMBINING -> pairs.reduceByKey((one, duplicate) -> new byte[0], 6);
      case NON_DETERMINISTIC -> pairs.partitionBy(new HashPartitioner(5)).repartition(6);
      case BARRIER -> {
        JavaPairRDD<Integer, byte[]> shuffled = pairs.partitionBy(new HashPartitioner(SLOTS));
        yield JavaPairRDD.fromJavaRDD(
            shuffled
                .rdd()
                .barrier()
                .mapPartitions(new Barrier(), false, shuffled.classTag())
                .toJavaRDD());
      }
      case UNION ->
          pairs
              .filter(pair -> pair._1() % 2 == 0)
              .partitionBy(new HashPartitioner(3))
              .union(pairs.filter(pair -> pair._1() % 2 == 1).partitionBy(new HashPartitioner(2)));
    };
  }

  private record Barrier()
      implements Function1<Iterator<Tuple2<Integer, byte[]>>, Iterator<Tuple2<Integer, byte[]>>>,
          Serializable {
    @Override
    public Iterator<Tuple2<Integer, byte[]>> apply(Iterator<Tuple2<Integer, byte[]>> pairs) {
      BarrierTaskContext.get().barrier();
      return pairs;
    }
  }
}
