package io.railyard.rig.differential;

import java.io.Serializable;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Runs something on each executor of a cluster that is otherwise idle. */
final class EveryExecutor {
  /** What an executor is asked. */
  interface Question extends Serializable {
    String answer() throws Exception;
  }

  private EveryExecutor() {}

  /** The answers by executor id. */
  static Map<String, String> ask(SparkSession spark, Question question) {
    int executors = Math.max(1, spark.sparkContext().statusTracker().getExecutorInfos().length - 1);
    Map<String, String> answers = new TreeMap<>();
    // Spark assigns tasks round-robin, so one round is nearly always enough.
    while (answers.size() < executors) {
      answers.putAll(
          spark
              .sparkContext()
              .range(0, executors, 1, executors)
              .toJavaRDD()
              .mapToPair(task -> new Tuple2<>(SparkEnv.get().executorId(), question.answer()))
              .collectAsMap());
    }
    return answers;
  }
}
