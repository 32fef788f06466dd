package io.railyard.rig;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.Serializable;
import java.io.StringWriter;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.Success$;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.deploy.ExternalShuffleService;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.sql.SparkSession;

/**
 * The main class of a mini cluster's driver. It runs the jobs that {@link MiniCluster} sends, until
 * the connection closes.
 */
public final class Driver {
  /** Sent instead of an {@link Outcome} when a job fails. */
  record Failed(String trace) implements Serializable {}

  /** Asks for a new context in this JVM, with further settings. */
  record Restart(Map<String, String> conf, int executors) implements Serializable {}

  private Driver() {}

  /** Takes the path of the rig's socket, and the number of executors to wait for. */
  public static void main(String[] args) throws IOException, InterruptedException {
    try (SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(args[0]))) {
      DriverChannel link = new DriverChannel(socket);
      SparkSession spark = SparkSession.builder().getOrCreate();
      SparkEnv env = spark.sparkContext().env();
      // The workers of a local cluster never start the service. Executors retry until it is up.
      ExternalShuffleService service =
          new ExternalShuffleService(env.conf(), env.securityManager());
      service.startIfEnabled();
      boolean elastic = env.conf().getBoolean("spark.dynamicAllocation.enabled", false);
      try {
        awaitExecutors(spark, elastic ? 0 : Integer.parseInt(args[1]));
        link.send("ready");
        for (Object order = link.receive(); !"stop".equals(order); order = link.receive()) {
          if (order instanceof Restart restart) {
            spark.stop();
            spark = start(restart);
            link.send("ready");
          } else {
            link.send(run(spark, (Job<?>) order));
          }
        }
      } finally {
        spark.stop();
        service.stop();
      }
    }
  }

  private static SparkSession start(Restart restart) throws InterruptedException {
    SparkConf conf = new SparkConf();
    restart.conf().forEach(conf::set);
    SparkSession spark = SparkSession.builder().config(conf).getOrCreate();
    awaitExecutors(spark, restart.executors());
    return spark;
  }

  private static void awaitExecutors(SparkSession spark, int count) throws InterruptedException {
    while (count > 0 && spark.sparkContext().statusTracker().getExecutorInfos().length <= count) {
      Thread.sleep(50);
    }
  }

  private static Object run(SparkSession spark, Job<?> job) {
    Totals totals = new Totals();
    spark.sparkContext().addSparkListener(totals);
    try {

      long start = System.nanoTime();
      Object value = job.run(spark);
      Duration time = Duration.ofNanos(System.nanoTime() - start);
      spark.sparkContext().listenerBus().waitUntilEmpty(60_000);
      return totals.outcome(value, time);
    } catch (Exception | AssertionError | LinkageError e) {
      StringWriter trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      return new Failed(trace.toString());
    } finally {
      spark.sparkContext().removeSparkListener(totals);
    }
  }

  private static final class Totals extends SparkListener {
    private final Map<String, Long> sums = new TreeMap<>();
    private final List<String> failures = new ArrayList<>();
    private final Map<Integer, Integer> failedByStage = new TreeMap<>();
    private final Set<List<Integer>> ended = new HashSet<>();
    private int repeated;

    @Override
    public synchronized void onStageCompleted(SparkListenerStageCompleted event) {
      StageInfo stage = event.stageInfo();
      // Spark reports the end of a barrier stage's attempt for each of its tasks that fails.
      if (!ended.add(List.of(stage.stageId(), stage.attemptNumber()))) {
        return;
      }
      repeated += stage.attemptNumber() > 0 ? 1 : 0;
      failedByStage.merge(stage.stageId(), stage.failureReason().isDefined() ? 1 : 0, Integer::sum);
    }

    @Override
    public synchronized void onTaskEnd(SparkListenerTaskEnd event) {
      if (!Success$.MODULE$.equals(event.reason())) {
        failures.add(((TaskFailedReason) event.reason()).toErrorString());
        return;
      }
      for (var each = updates(event.taskInfo()).iterator(); each.hasNext(); ) {
        AccumulableInfo update = (AccumulableInfo) each.next();
        if (update.name().isDefined()
            && update.update().isDefined()
            && update.update().get() instanceof Long amount) {
          sums.merge(update.name().get(), amount, Long::sum);
        }
      }
    }

    /** By reflection, because Scala 2.12 and 2.13 give it different types. */
    private static scala.collection.Iterable<?> updates(TaskInfo task) {
      try {
        return (scala.collection.Iterable<?>) TaskInfo.class.getMethod("accumulables").invoke(task);
      } catch (ReflectiveOperationException e) {
        throw new LinkageError(e.toString(), e);
      }
    }

    synchronized Outcome<Object> outcome(Object value, Duration time) {
      int mostFailed = failedByStage.values().stream().reduce(0, Math::max);
      return new Outcome<>(
          value,
          time,
          new TreeMap<>(sums),
          List.copyOf(failures),
          new Outcome.Attempts(repeated, mostFailed));
    }
  }
}
