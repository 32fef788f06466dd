package io.railyard.rig.differential;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.LoopbackHosts;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs the same contexts and jobs on two drivers, one stock and one with Railyard, and compares the
 * results.
 */
public final class Differential {
  private static final Duration STEP_LIMIT = Duration.ofMinutes(3);
  private static final int LOCAL_JOBS = 6;
  private static final int JOBS_ON_HOSTS = 20;

  /** The jobs that agreed, those that stock Spark did not finish, and the plans with our sort. */
  public record Tally(
      int contexts,
      int jobs,
      int failedOnStock,
      int ourSorts,
      long records,
      Map<String, Long> bytesByLane) {}

  /** Something to do on each of the two drivers. */
  private interface Step<T> {
    T on(MiniCluster side) throws IOException;
  }

  private final MiniCluster stock;
  private final MiniCluster ours;
  private final Consumer<String> progress;
  private final Map<MiniCluster, String> masters = new ConcurrentHashMap<>();
  private final Map<String, Long> bytesByLane = new TreeMap<>();
  private int jobs;
  private int failedOnStock;
  private int ourSorts;
  private long records;

  private Differential(MiniCluster stock, MiniCluster ours, Consumer<String> progress) {
    this.stock = stock;
    this.ours = ours;
    this.progress = progress;
  }

  /**
   * Runs the contexts from {@code firstSeed} on, until the time is up. An even seed is local mode,
   * and an odd one has two executors.
   *
   * @throws IllegalStateException at the first difference, failure, hang or leak, with its seed
   */
  public static Tally run(long firstSeed, Duration time, Consumer<String> progress)
      throws IOException {
    Instant end = Instant.now().plus(time);
    try (MiniCluster stock = common(ClusterSpec.stock("differential-stock")).start();
        MiniCluster ours = common(ClusterSpec.railyard("differential").withSort()).start()) {
      Differential both = new Differential(stock, ours, progress);
      int contexts = 0;
      do {
        long seed = firstSeed + contexts++;
        try {
          both.context(seed, end);
        } catch (RuntimeException e) {
          throw new IllegalStateException(
              "seed %d, %s, with logs in %s: %s"
                  .formatted(seed, ContextSettings.of(seed), ours.home(), e),
              e);
        }
      } while (Instant.now().isBefore(end));
      return new Tally(
          contexts, both.jobs, both.failedOnStock, both.ourSorts, both.records, both.bytesByLane);
    }
  }

  private static ClusterSpec common(ClusterSpec spec) {
    return spec.size(0, 2)
        .jvm("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m", "-XX:+UseSerialGC")
        .set("spark.plugins", ExactCounts.class.getName())
        .set("spark.unsafe.exceptionOnMemoryLeak", "true")
        .set("spark.memory.offHeap.size", "256m")
        .set("spark.buffer.pageSize", "256k")
        .set("spark.sql.artifact.isolation.enabled", "false")
        // Otherwise the outputs' locations would decide which partitions are coalesced.
        .set("spark.shuffle.reduceLocality.enabled", "false")
        // With parallel LZF, a killed task can hang in the codec, on stock Spark too.
        .set("spark.io.compression.lzf.parallel.enabled", "false")
        .set("spark.locality.wait", "0")
        .set("spark.speculation.quantile", "0.5")
        .set("spark.speculation.multiplier", "1.5")
        .set("spark.speculation.efficiency.enabled", "false")
        .set("spark.stage.maxConsecutiveAttempts", "20")
        .set("spark.shuffle.io.maxRetries", "0")
        .set("spark.executor.heartbeat.maxFailures", "1000")
        .set("spark.executor.heartbeatInterval", "500ms");
  }

  private void context(long seed, Instant end) {
    ContextSettings setup = ContextSettings.of(seed);
    progress.accept("Seed " + seed + ": " + setup);
    both(
        side -> {
          Map<String, String> conf = new HashMap<>(setup.conf());
          conf.put("spark.master", setup.onHosts() ? master(side) : "local[2,4]");
          checkNone(side.run(LeakCheck::afterStopping).value(), "the context before");
          side.restart(conf, setup.onHosts() ? 2 : 0);
          return true;
        });
    SplittableRandom seeds = new SplittableRandom(seed).split();
    int left = setup.onHosts() ? JOBS_ON_HOSTS : LOCAL_JOBS;
    int failedBefore = failedOnStock;
    int sortsBefore = ourSorts;
    // A context in which stock Spark has failed may not be fit for another job.
    do {
      compare(new SeededJob(seeds.nextLong()), setup);
      if (failedOnStock == failedBefore) {
        ourSorts = sortsBefore + ours.plansWithOurSort();
      }
    } while (--left > 0 && failedOnStock == failedBefore && Instant.now().isBefore(end));
  }

  private String master(MiniCluster side) {
    return masters.computeIfAbsent(side, unused -> side.run(LoopbackHosts::start).value());
  }

  /** The result of a job on one side: its outcome, or why it failed. */
  private record Attempt(@Nullable Outcome<SeededJob.Result> outcome, String failure) {
    static Attempt of(MiniCluster side, SeededJob seeded) {
      try {
        Outcome<SeededJob.Result> outcome = side.run(seeded);
        side.removeShuffles();
        return new Attempt(outcome, "");
      } catch (IllegalStateException e) {
        return new Attempt(null, String.valueOf(e.getMessage()));
      }
    }
  }

  private void compare(SeededJob seeded, ContextSettings setup) {
    List<Attempt> attempts = both(side -> Attempt.of(side, seeded));
    Outcome<SeededJob.Result> stocks = attempts.get(0).outcome();
    Outcome<SeededJob.Result> actual = attempts.get(1).outcome();
    List<String> stockFailures =
        stocks == null ? List.of(attempts.get(0).failure()) : unexplained(stocks);
    if (stocks == null || !stockFailures.isEmpty()) {
      // Stock Spark has bugs of its own, such as with Snappy, I/O encryption and several
      // spills. It may also run out of a small heap.
      failedOnStock++;
      progress.accept("  Stock fails: " + stockFailures.get(0).lines().findFirst().orElse(""));
      return;
    }
    if (actual == null) {
      throw new IllegalStateException("only with Railyard " + attempts.get(1).failure());
    }
    SeededJob.Answer expected = stocks.value().answer();
    if (!actual.value().answer().equals(expected)) {
      throw new IllegalStateException("stock has " + expected + ", and Railyard " + actual.value());
    }
    boolean extraAttempts = expected.disruption() != Disruption.NONE || setup.speculates();
    checkNone(
        actual.value().diskUsage().excessOver(stocks.value().diskUsage(), extraAttempts),
        expected.job());
    checkNone(unexplained(actual), expected.job());
    // Speculation may have killed a task inside Spark's sorter on our side alone.
    boolean killedByChance =
        setup.speculates()
            && actual.failures().stream()
                .anyMatch(failure -> failure.contains("another attempt succeeded"));
    if (killedByChance || stock.run(LeakCheck::holdsDeletedSpills).value()) {
      progress.accept(
          "  Spark may have left spill files open, so both sides collect their garbage");
      both(side -> side.run(LeakCheck::collectGarbage));
    }
    checkNone(ours.run(LeakCheck::ofExecutors).value(), expected.job());
    if (actual.bytesByLane().containsKey("spark")
        || (expected.recordsRead() > 0 && actual.bytesByLane().isEmpty())) {
      throw new IllegalStateException(expected.job() + " went over " + actual.bytesByLane());
    }
    actual.bytesByLane().forEach((lane, bytes) -> bytesByLane.merge(lane, bytes, Long::sum));
    jobs++;
    records += expected.recordsRead();
    progress.accept("  " + expected.job() + ": " + expected.recordsRead() + " records");
  }

  /** Returns the task failures that the job did not inject. */
  private static List<String> unexplained(Outcome<SeededJob.Result> outcome) {
    return outcome.failures().stream()
        .filter(failure -> !outcome.value().answer().disruption().explains(failure))
        .toList();
  }

  private static void checkNone(List<String> found, String after) {
    if (!found.isEmpty()) {
      throw new IllegalStateException("after " + after + ": " + found);
    }
  }

  /** Stock's result, then Railyard's. They run at the same time, since nothing is timed. */
  private <T> List<T> both(Step<T> step) {
    List<FutureTask<T>> running =
        Stream.of(stock, ours).map(side -> new FutureTask<>(() -> step.on(side))).toList();
    running.forEach(task -> new Thread(task).start());
    List<T> results = new ArrayList<>();
    try {
      for (FutureTask<T> task : running) {
        results.add(task.get(STEP_LIMIT.toSeconds(), SECONDS));
      }
      return results;
    } catch (ExecutionException | InterruptedException | TimeoutException e) {
      List.of(stock, ours).forEach(MiniCluster::dumpThreads);
      List.of(stock, ours).forEach(MiniCluster::kill);
      throw new IllegalStateException((results.isEmpty() ? "stock: " : "Railyard: ") + e, e);
    }
  }
}
