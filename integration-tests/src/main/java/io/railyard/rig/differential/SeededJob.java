package io.railyard.rig.differential;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.Job;
import java.io.File;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.sql.SparkSession;

/** The job that one seed generates. Each side's driver runs it. */
record SeededJob(long seed) implements Job<SeededJob.Result> {
  /** What both sides must agree on. */
  record Answer(
      String job, Disruption disruption, String digest, long recordsWritten, long recordsRead)
      implements Serializable {}

  record Result(Answer answer, DiskUsage diskUsage) implements Serializable {}

  @Override
  public Result run(SparkSession spark) throws Exception {
    SparkContext context = spark.sparkContext();
    if (Plan.of(spark, seed).disruption() == Disruption.CANCELLED) {
      cancel(spark);
    }
    Plan plan = Plan.of(spark, seed);
    RecordCounts counts = new RecordCounts();
    String answer;
    context.addSparkListener(counts);
    long peak;
    try (var disks =
        new DiskUsage.DiskSampler(new File(spark.conf().get(ClusterSpec.HOME), "local"))) {
      answer = plan.query().answer();
      awaitQuiet(context);
      peak = disks.peak();
    } catch (Exception e) {
      throw new IllegalStateException(plan.account() + ": " + e, e);
    } finally {
      context.removeSparkListener(counts);
    }
    if (plan.disruption() == Disruption.OUTPUTS_LOST) {
      // The scheduler decides which maps run again, so their records are not counted.
      answer += ", then " + afterLoss(spark, plan.query());
    }
    return new Result(
        new Answer(plan.account(), plan.disruption(), answer, counts.sum(0), counts.sum(1)),
        new DiskUsage(counts.sum(2), counts.sum(3), peak));
  }

  private record Plan(Disruption disruption, Query query, String account) {
    static Plan of(SparkSession spark, long seed) {
      RandomChoices choices = new RandomChoices(seed);
      Disruption drawn = choices.oneIn(3) ? Disruption.NONE : choices.pick(Disruption.values());
      // In local mode, a fetch failure permanently removes Spark's only block manager.
      boolean fatal = drawn == Disruption.OUTPUTS_LOST && spark.sparkContext().isLocal();
      Disruption disruption = choices.noted(fatal ? Disruption.TASKS_FAIL : drawn);
      List<Query> queries = new ArrayList<>();
      for (int left = disruption == Disruption.NONE ? choices.pick(1, 1, 3) : 1; left > 0; left--) {
        queries.add(
            choices.noted(choices.pick("RDD", "SQL")).equals("RDD")
                ? RddQueries.any(spark, choices, disruption)
                : SqlQueries.any(spark, choices, disruption));
      }
      return new Plan(
          disruption, queries.size() == 1 ? queries.get(0) : atOnce(queries), choices.account());
    }

    /** The queries then compete for each executor's memory. */
    private static Query atOnce(List<Query> queries) {
      return () -> {
        List<CompletableFuture<String>> running =
            queries.stream()
                .map(
                    query ->
                        CompletableFuture.supplyAsync(
                            query::answer, work -> new Thread(work).start()))
                .toList();
        // Wait for all the queries to end before reporting a failure.
        CompletableFuture.allOf(running.toArray(CompletableFuture<?>[]::new)).join();
        return running.stream().map(CompletableFuture::join).toList().toString();
      };
    }
  }

  /** A job with no rows has no task that stops, and simply ends. */
  private void cancel(SparkSession spark) throws Exception {
    SparkContext context = spark.sparkContext();
    Path stopped = Path.of(spark.conf().get(ClusterSpec.HOME), "stopped");
    FutureTask<String> doomed =
        new FutureTask<>(
            () -> {
              context.setLocalProperty(Disruption.STOPPED, stopped.toString());
              context.setInterruptOnCancel(seed % 2 == 0);
              return Plan.of(spark, seed).query().answer();
            });
    new Thread(doomed).start();
    do {
      Thread.sleep(10);
      if (Files.exists(stopped)) {
        context.cancelAllJobs();
      }
    } while (!doomed.isDone());
    // An adaptive query's other stages may outlast it.
    while (!isQuiet(context)) {
      context.cancelAllJobs();
      Thread.sleep(10);
    }
    if (!Files.deleteIfExists(stopped)) {
      doomed.get();
    }
  }

  /** The executors lose the outputs, and the driver learns it only from fetch failures. */
  private static String afterLoss(SparkSession spark, Query query) throws Exception {
    SparkContext context = spark.sparkContext();
    int shuffles = context.newShuffleId();
    EveryExecutor.ask(
        spark,
        () -> {
          IntStream.range(0, shuffles).forEach(SparkEnv.get().shuffleManager()::unregisterShuffle);
          return "";
        });
    String answer = query.answer();
    awaitQuiet(context);
    return answer;
  }

  private static void awaitQuiet(SparkContext context) throws Exception {
    while (!isQuiet(context)) {
      Thread.sleep(10);
    }
  }

  /** Tasks that were killed end some time after their job. */
  private static boolean isQuiet(SparkContext context) throws TimeoutException {
    context.listenerBus().waitUntilEmpty(60_000);
    TaskSchedulerImpl scheduler = (TaskSchedulerImpl) context.taskScheduler();
    return context.statusTracker().getActiveJobIds().length == 0
        && scheduler.taskIdToTaskSetManager().isEmpty();
  }

  /** Counts each partition of a stage once, however many of its attempts succeed. */
  private static final class RecordCounts extends SparkListener {
    private final Map<List<Integer>, List<Long>> byTask = new ConcurrentHashMap<>();

    @Override
    public void onTaskEnd(SparkListenerTaskEnd event) {
      if (event.taskInfo().successful()) {
        byTask.put(
            List.of(event.stageId(), event.taskInfo().partitionId()),
            List.of(
                event.taskMetrics().shuffleWriteMetrics().recordsWritten(),
                event.taskMetrics().shuffleReadMetrics().recordsRead(),
                event.taskMetrics().shuffleWriteMetrics().bytesWritten(),
                event.taskMetrics().diskBytesSpilled()));
      }
    }

    long sum(int which) {
      return byTask.values().stream().mapToLong(counts -> counts.get(which)).sum();
    }
  }
}
