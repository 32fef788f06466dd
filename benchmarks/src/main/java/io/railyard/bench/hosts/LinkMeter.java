package io.railyard.bench.hosts;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.regex.Pattern;

/** Samples how many bytes each of the {@link Hosts} has sent. */
final class LinkMeter implements AutoCloseable {
  /** The rates are in bytes a second, and NaN if no time passed. */
  record Use(double seconds, double busiest, double mean) {}

  private static final int PERIOD_MILLIS = 20;
  private static final Pattern RECEIVED = Pattern.compile("(?m)^ *v(\\d+): *(\\d+)");

  private final int hosts;
  private final NavigableMap<Long, long[]> sent = new ConcurrentSkipListMap<>();
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
  private final ScheduledFuture<?> sampling;

  LinkMeter(int hosts) {
    this.hosts = hosts;
    sample();
    sampling = timer.scheduleWithFixedDelay(this::sample, 0, PERIOD_MILLIS, MILLISECONDS);
  }

  /** The spans must not overlap, and must lie between the meter's start and now. */
  Use during(List<ReduceStages.Span> spans) throws IOException {
    if (sampling.isDone()) {
      throw new IOException("the links' counters could not be read");
    }
    sample();
    double seconds = spans.stream().mapToLong(span -> span.end() - span.start()).sum() / 1e3;
    double[] rates = new double[hosts];
    for (ReduceStages.Span span : spans) {
      for (int host = 0; host < hosts; host++) {
        rates[host] += (sentBy(host, span.end()) - sentBy(host, span.start())) / seconds;
      }
    }
    DoubleSummaryStatistics all = Arrays.stream(rates).summaryStatistics();
    return seconds == 0
        ? new Use(0, Double.NaN, Double.NaN)
        : new Use(seconds, all.getMax(), all.getAverage());
  }

  /** What all hosts have sent, from the first sample to the last. */
  long total() {
    return Arrays.stream(sent.lastEntry().getValue()).sum()
        - Arrays.stream(sent.firstEntry().getValue()).sum();
  }

  private double sentBy(int host, long time) {
    Map.Entry<Long, long[]> before = sent.floorEntry(time);
    Map.Entry<Long, long[]> after = sent.ceilingEntry(time);
    if (before == null || after == null) {
      throw new IllegalStateException("the clock was set during a run");
    }
    double share =
        (double) (time - before.getKey()) / Math.max(1, after.getKey() - before.getKey());
    return before.getValue()[host] + share * (after.getValue()[host] - before.getValue()[host]);
  }

  private void sample() {
    try {
      String counters = Files.readString(Path.of("/proc/net/dev"));
      sent.put(System.currentTimeMillis(), parse(counters));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private long[] parse(String counters) {
    long[] bytes = new long[hosts];
    RECEIVED
        .matcher(counters)
        .results()
        .forEach(
            link -> bytes[Integer.parseInt(link.group(1)) - 1] = Long.parseLong(link.group(2)));
    return bytes;
  }

  @Override
  public void close() {
    timer.shutdown();
  }
}
