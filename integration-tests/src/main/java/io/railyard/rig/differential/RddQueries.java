package io.railyard.rig.differential;

import java.util.Arrays;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/**
 * Random RDD jobs. After each step, the rows that a partition has must not depend on the order of
 * blocks, so that later shuffles' record counts do not either. An operator that would break this
 * rule is used only at the end of a job.
 */
final class RddQueries {
  private enum Step {
    PARTITION,
    REDUCE,
    GROUP,
    SORT_WITHIN,
    JOIN,
    COGROUP,
    COALESCE,
    UNION_WITH_ITSELF
  }

  private enum Ending {
    DIGEST,
    SORT,
    CARTESIAN,
    TAKE,
    UNFINISHED_READERS,
    ZIP_WITH_ITSELF,
    READ_TWICE
  }

  private RddQueries() {}

  static Query any(SparkSession spark, RandomChoices choices, Disruption disruption) {
    JavaPairRDD<Integer, byte[]> pairs = InputData.any(choices).pairs(spark);
    for (int steps = choices.pick(0, 1, 1, 2, 3); steps > 0; steps--) {
      pairs = step(spark, choices, pairs).mapToPair(pair -> new Tuple2<>(pair._1() ^ 5, pair._2()));
    }
    JavaPairRDD<Integer, byte[]> last =
        (choices.oneIn(2)
                ? pairs.partitionBy(new HashPartitioner(choices.partitions()))
                : step(spark, choices, pairs))
            .mapToPair(pair -> new Tuple2<>(disruption.meet(pair._1()), pair._2()));
    return ending(spark, choices, last);
  }

  private static JavaPairRDD<Integer, byte[]> step(
      SparkSession spark, RandomChoices choices, JavaPairRDD<Integer, byte[]> pairs) {
    Step step = choices.noted(choices.pick(Step.values()));
    HashPartitioner target = new HashPartitioner(choices.partitions());
    return switch (step) {
      case PARTITION -> pairs.partitionBy(target);
      case REDUCE -> pairs.reduceByKey(target, RddQueries::mix);
      case GROUP -> pairs.groupByKey(target).mapValues(RddQueries::mixAll);
      case SORT_WITHIN ->
          pairs.repartitionAndSortWithinPartitions(target).mapPartitionsToPair(Query::inOrder);
      case JOIN ->
          pairs
              .join(InputData.lookup(choices).pairs(spark), target)
              .mapValues(both -> mix(both._1(), both._2()));
      case COGROUP ->
          pairs
              .cogroup(InputData.any(choices).pairs(spark), target)
              .mapValues(both -> mix(mixAll(both._1()), mixAll(both._2())));
      case COALESCE -> pairs.partitionBy(target).coalesce(choices.pick(1, 2));
      case UNION_WITH_ITSELF -> {
        JavaPairRDD<Integer, byte[]> shuffled = pairs.partitionBy(target);
        yield shuffled.union(shuffled.mapValues(value -> mix(value, new byte[] {1})));
      }
    };
  }

  private static Query ending(
      SparkSession spark, RandomChoices choices, JavaPairRDD<Integer, byte[]> pairs) {
    int some = choices.pick(1, 3, 40);
    return switch (choices.noted(choices.pick(Ending.values()))) {
      case DIGEST -> () -> Query.digest(pairs);
      case SORT -> {
        int partitions = choices.partitions();
        yield () ->
            Query.digest(pairs.sortByKey(true, partitions).mapPartitionsToPair(Query::inOrder));
      }
      case CARTESIAN ->
          () ->
              Query.digest(
                  spark
                      .sparkContext()
                      .range(0, 3, 1, 1)
                      .toJavaRDD()
                      .cartesian(pairs)
                      .mapToPair(Tuple2::_2));
      case TAKE -> () -> pairs.keys().take(some).size() + " taken";
      case UNFINISHED_READERS ->
          () ->
              pairs
                      .mapPartitions(each -> Query.stream(each).limit(some).iterator())
                      .coalesce(1)
                      .count()
                  + " taken";
      case ZIP_WITH_ITSELF -> () -> Query.digest(pairs.zip(pairs).mapToPair(Tuple2::_2));
      case READ_TWICE -> () -> pairs.count() + " and " + Query.digest(pairs);
    };
  }

  /**
   * Combines two values. The result is the same in any order, and changes if a value is lost or
   * repeated.
   */
  private static byte[] mix(byte[] a, byte[] b) {
    byte[] sum = Arrays.copyOf(a, Math.max(a.length, b.length));
    for (int i = 0; i < b.length; i++) {
      sum[i] += b[i];
    }
    return sum;
  }

  private static byte[] mixAll(Iterable<byte[]> values) {
    return Query.stream(values.iterator()).reduce(new byte[0], RddQueries::mix);
  }
}
