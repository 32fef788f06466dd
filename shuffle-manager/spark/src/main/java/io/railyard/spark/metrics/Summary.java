package io.railyard.spark.metrics;

import io.railyard.shuffle.fetch.source.BackupSource;
import io.railyard.transport.util.ReasonCounts;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.util.Utils;

/** Summarizes an application's shuffles in a sentence or two. */
public final class Summary {
  private static final String RDMA = "verbs";

  private Summary() {}

  /** Returns the summary line for the driver's log. {@code counts} is keyed by metric name. */
  public static String line(Map<String, Long> counts, ExecutorReport total) {
    List<String> lanes =
        Counters.lanes().stream()
            .filter(lane -> bytes(counts, lane) > 0)
            .map(lane -> lane + " " + size(bytes(counts, lane)))
            .toList();
    return "Railyard summary: %s fetched%s; fallbacks to Spark's fetcher: %s; failovers: %s%s. %s"
        .formatted(
            size(sum(counts, ExecutorReport.BYTES)),
            lanes.isEmpty() ? "" : " (" + String.join(", ", lanes) + ")",
            sum(counts, ExecutorReport.FALLBACKS),
            total.figure(ExecutorReport.FAILOVERS),
            backup(counts),
            rdma(counts, total.passedOver));
  }

  private static String backup(Map<String, Long> counts) {
    long safe = counts.getOrDefault(ExecutorReport.BACKED_UP, 0L);
    long all = safe + counts.getOrDefault(ExecutorReport.NOT_BACKED_UP, 0L);
    return all == 0 ? "" : "; map outputs backed up: " + safe + " of " + all;
  }

  /** Whether RDMA was used, and if not, why not. */
  public static String rdma(Map<String, Long> counts, ReasonCounts passedOver) {
    long between =
        sum(counts, ExecutorReport.BYTES)
            - bytes(counts, "self")
            - bytes(counts, BackupSource.LANE);
    Optional<String> why =
        passedOver.list().stream()
            .filter(reason -> reason.what().equals(RDMA))
            .map(ReasonCounts.Reason::why)
            .findFirst();
    if (bytes(counts, RDMA) > 0) {
      return "RDMA carried %s of the bytes between executors%s"
          .formatted(
              percent(bytes(counts, RDMA), between),
              why.map(cause -> ". Where it did not: " + cause).orElse("."));
    }
    if (bytes(counts, "ucx") > 0) {
      return "UCX carried %s of the bytes between executors; UCX_LOG_LEVEL=info shows whether by RDMA."
          .formatted(percent(bytes(counts, "ucx"), between));
    }
    return "RDMA was not used: "
        + why.orElse(
            between == 0
                ? "no block has crossed between executors."
                : "a lane within the host came first, or the replies were under eager.threshold.");
  }

  public static long sum(Map<String, Long> counts, String prefix) {
    return counts.entrySet().stream()
        .filter(count -> count.getKey().startsWith(prefix))
        .mapToLong(Map.Entry::getValue)
        .sum();
  }

  private static long bytes(Map<String, Long> counts, String lane) {
    return counts.getOrDefault(ExecutorReport.BYTES + lane, 0L);
  }

  public static String size(long bytes) {
    return Utils.bytesToString(bytes);
  }

  public static String percent(long part, long whole) {
    return String.format(Locale.ROOT, "%.1f%%", 100.0 * part / Math.max(1, whole));
  }
}
