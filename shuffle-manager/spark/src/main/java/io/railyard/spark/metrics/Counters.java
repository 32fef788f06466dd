package io.railyard.spark.metrics;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.fetch.failover.OwnerGoneException;
import io.railyard.shuffle.fetch.source.BackupSource;
import io.railyard.transport.TransportException;
import io.railyard.transport.TransportParameters;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.util.LongAccumulator;

/**
 * The named accumulators that show what the encoding saved, which lane carried what, and why Spark
 * carried the rest.
 */
public record Counters(Map<String, LongAccumulator> accumulators) {
  public static final String SPARK_LANE = "spark";
  public static final String PREFIX = "railyard.";

  /** Why an owner's blocks were left to Spark's own fetcher. */
  public enum Fallback {
    /** The owner is not in the directory. */
    UNKNOWN,
    UNREACHABLE,
    NO_LANE;

    public static Fallback of(IOException cause) {
      if (cause instanceof OwnerGoneException gone && gone.hadNoAddress()) {
        return UNKNOWN;
      }
      return TransportException.hasReason(cause, TransportException.Reason.NO_LANE)
          ? NO_LANE
          : UNREACHABLE;
    }

    String metric() {
      return ExecutorReport.FALLBACKS + name().toLowerCase(Locale.ROOT);
    }
  }

  public static Counters register(SparkContext context) {
    Map<String, LongAccumulator> accumulators = new HashMap<>();
    Stream.of(
            lanes().stream().map(lane -> ExecutorReport.BYTES + lane),
            Arrays.stream(Fallback.values()).map(Fallback::metric),
            ExecutorReport.ENCODING.stream(),
            ExecutorReport.BACKUP.stream())
        .flatMap(metrics -> metrics)
        .forEach(metric -> accumulators.put(PREFIX + metric, new StageCounter()));
    accumulators.forEach((name, counter) -> context.register(counter, name));
    return new Counters(accumulators);
  }

  /** The transport's lanes, and then the backup and Spark's fetcher. */
  public static List<String> lanes() {
    return Stream.concat(
            TransportParameters.laneNames().stream(), Stream.of(BackupSource.LANE, SPARK_LANE))
        .toList();
  }

  /** On the driver: the sums of all tasks that succeeded, by metric name. */
  public Map<String, Long> totals() {
    Map<String, Long> totals = new HashMap<>();
    accumulators.forEach(
        (name, counter) -> totals.put(name.substring(PREFIX.length()), counter.sum()));
    return totals;
  }

  void add(String metric, long amount) {
    requireNonNull(accumulators.get(PREFIX + metric)).add(amount);
  }
}
