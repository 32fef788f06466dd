package io.railyard.bench.harness;

import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * One run of a job, and what it cost.
 *
 * @param cpuSeconds of the driver and the executors
 * @param peakBytes the executors' highest resident memory, added up
 * @param shuffled the bytes that map tasks stored
 * @param pushMerged the bytes that reducers read from the files of Spark's push-based shuffle
 */
public record Measurement(
    Object answer,
    double seconds,
    double cpuSeconds,
    long peakBytes,
    long shuffled,
    long pushMerged,
    Map<String, Long> lanes) {
  private static final Duration QUIET_SPELL = Duration.ofMillis(150);
  private static final int MAX_SPELLS = 120;
  private static final Pattern PEAK = Pattern.compile("VmHWM:\\s+(\\d+) kB");
  private static final String RESET_PEAK = "5";

  /** Runs a job, and leaves its shuffles in place. */
  public static Measurement of(MiniCluster cluster, Job<?> job) throws IOException {
    for (ProcessHandle executor : cluster.executors()) {
      Files.writeString(proc(executor, "clear_refs"), RESET_PEAK);
    }
    Duration before = cluster.cpuTime();
    Outcome<?> outcome = cluster.run(job);
    Duration cpu = cluster.cpuTime().minus(before);
    if (!outcome.failures().isEmpty()) {
      throw new IllegalStateException("a task failed: " + outcome.failures().get(0));
    }
    long peak = 0;
    for (ProcessHandle executor : cluster.executors()) {
      Matcher match = PEAK.matcher(Files.readString(proc(executor, "status")));
      peak += match.results().mapToLong(kib -> Long.parseLong(kib.group(1)) << 10).sum();
    }
    return new Measurement(
        outcome.value(),
        outcome.time().toNanos() / 1e9,
        cpu.toNanos() / 1e9,
        peak,
        outcome.shuffle("write.bytesWritten"),
        outcome.shuffle("push.read.localMergedBytesRead")
            + outcome.shuffle("push.read.remoteMergedBytesRead"),
        outcome.bytesByLane());
  }

  /**
   * Waits until the cluster is idle, so that it does not clean up or compile while another cluster
   * is timed.
   */
  public static void settle(MiniCluster cluster) throws InterruptedException {
    cluster.removeShuffles();
    awaitQuiet(cluster::cpuTime);
  }

  /** Waits until that processor time has almost stopped growing. */
  public static void awaitQuiet(Supplier<Duration> cpuTime) throws InterruptedException {
    for (int spell = 0; spell < MAX_SPELLS; spell++) {
      Duration before = cpuTime.get();
      Thread.sleep(QUIET_SPELL.toMillis());
      if (cpuTime.get().minus(before).compareTo(QUIET_SPELL.dividedBy(4)) < 0) {
        return;
      }
    }
  }

  /** Adds the costs of a later run to this one, and keeps the later run's answer. */
  public Measurement then(Measurement later) {
    Map<String, Long> both = new TreeMap<>(lanes);
    later.lanes.forEach((lane, bytes) -> both.merge(lane, bytes, Long::sum));
    return new Measurement(
        later.answer,
        seconds + later.seconds,
        cpuSeconds + later.cpuSeconds,
        Math.max(peakBytes, later.peakBytes),
        shuffled + later.shuffled,
        pushMerged + later.pushMerged,
        both);
  }

  public String describeLanes() {
    return lanes.entrySet().stream()
        .map(lane -> String.format(Locale.ROOT, "%s %.1f MB", lane.getKey(), lane.getValue() / 1e6))
        .collect(Collectors.joining(", "));
  }

  private static Path proc(ProcessHandle process, String entry) {
    return Path.of("/proc/" + process.pid(), entry);
  }
}
