package io.railyard.rig.differential;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.FaultyStore;
import io.railyard.rig.LoopbackHosts;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import io.railyard.rig.differential.FaultCase.Fault;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;

/** Runs jobs with a backup while executors die or pause, and the store misbehaves. */
public final class RandomFaults {
  private static final Duration CASE_LIMIT = Duration.ofMinutes(3);

  /** Totals over the cases that passed. */
  public record Tally(
      int cases, Map<String, Integer> faults, int readFromBackup, int withAFailedAttempt) {}

  private RandomFaults() {}

  /**
   * Runs the cases from {@code firstSeed} on, until the time is up.
   *
   * @throws IllegalStateException at the first wrong answer, failure, hang or needless stage
   *     attempt, with its seed
   */
  public static Tally run(long firstSeed, Duration time, Consumer<String> progress)
      throws IOException {
    FaultyStore store = new FaultyStore();
    try (MiniCluster cluster = spec().start()) {
      Map<String, String> conf = new HashMap<>(store.settings());
      conf.put("spark.shuffle.railyard.backup", store.uri());
      conf.put("spark.master", cluster.run(LoopbackHosts::start).value());
      cluster.restart(conf, 2);
      Instant end = Instant.now().plus(time);
      Map<String, Integer> faults = new TreeMap<>();
      int cases = 0;
      int readFromBackup = 0;
      int withAFailedAttempt = 0;
      do {
        long seed = firstSeed + cases++;
        FaultCase next = FaultCase.of(seed, store);
        progress.accept("Seed " + seed + ": " + next);
        Outcome<List<Fault>> outcome = checked(cluster, next, seed);
        progress.accept("  " + outcome.attempts() + " in " + outcome.time().toSeconds() + " s");
        outcome.value().forEach(fault -> faults.merge(fault.name(), 1, Integer::sum));
        readFromBackup += outcome.bytesByLane().containsKey("backup") ? 1 : 0;
        withAFailedAttempt += Math.min(1, outcome.attempts().mostFailed());
        cluster.removeShuffles();
      } while (Instant.now().isBefore(end));
      return new Tally(cases, faults, readFromBackup, withAFailedAttempt);
    }
  }

  /** The timeouts are short, so that a store that hangs costs a case seconds. */
  private static ClusterSpec spec() {
    return ClusterSpec.railyard("faults")
        .size(0, 2)
        .jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
        .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
        .set("spark.locality.wait", "0")
        .set("spark.shuffle.io.retryWait", "1s")
        .set("spark.executor.heartbeatInterval", "1s")
        .tune("lanes", "tcp")
        .tune("prefetch", "2m")
        .tune("timeout", "12s")
        .tune("backup.timeout", "2s");
  }

  private static Outcome<List<Fault>> checked(MiniCluster cluster, FaultCase next, long seed) {
    String where = "seed %d, %s, with logs in %s: ".formatted(seed, next, cluster.home());
    Outcome<List<Fault>> outcome;
    try {
      outcome =
          CompletableFuture.supplyAsync(() -> cluster.run(next), work -> new Thread(work).start())
              .orTimeout(CASE_LIMIT.toSeconds(), SECONDS)
              .join();
    } catch (CompletionException e) {
      cluster.dumpThreads();
      cluster.kill();
      throw new IllegalStateException(where + e.getCause(), e);
    }
    if (outcome.attempts().mostFailed() > failuresAllowed(next.pipeline(), outcome)) {
      throw new IllegalStateException(where + outcome.attempts() + " after " + outcome.failures());
    }
    return outcome;
  }

  /**
   * Without a backup, each lost executor can fail one attempt of a stage, and a pause fails none.
   * With a backup that works, a loss fails only a barrier stage.
   */
  private static int failuresAllowed(Pipeline pipeline, Outcome<List<Fault>> outcome) {
    int losses = Collections.frequency(outcome.value(), Fault.EXECUTOR_DIES);
    boolean barrier = pipeline.steps().contains(Pipeline.Step.BARRIER);
    boolean defeated = outcome.value().stream().anyMatch(Fault::defeatsTheBackup);
    if (barrier) {
      // The attempt that follows the loss may be the first to find that the objects are unreadable.
      return losses > 0 && defeated ? losses + 1 : losses;
    }
    return defeated || outcome.total("railyard.backup.missed") > 0 ? losses : 0;
  }
}
