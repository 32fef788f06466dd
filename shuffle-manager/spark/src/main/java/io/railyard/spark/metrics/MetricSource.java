package io.railyard.spark.metrics;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.codahale.metrics.CachedGauge;
import com.codahale.metrics.Counter;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.metrics.source.Source;

/**
 * Publishes an {@link ExecutorReport} as gauges and counters in Spark's metrics system. An executor
 * publishes its own report, and the driver publishes the total.
 */
public record MetricSource(String sourceName, MetricRegistry metricRegistry) implements Source {
  public static void register(SparkEnv env, Supplier<ExecutorReport> reports) {
    // A sink reads all the gauges one after another, so build the report only once for them.
    Gauge<ExecutorReport> latest =
        new CachedGauge<>(1, SECONDS) {
          @Override
          protected ExecutorReport loadValue() {
            return reports.get();
          }
        };
    List<String> counts = new ArrayList<>(List.of(ExecutorReport.FAILOVERS));
    counts.addAll(ExecutorReport.ENCODING);
    counts.addAll(ExecutorReport.BACKUP);
    counts.addAll(ExecutorReport.MERGE);
    Counters.lanes().forEach(lane -> counts.add(ExecutorReport.BYTES + lane));
    EnumSet.allOf(Counters.Fallback.class).forEach(reason -> counts.add(reason.metric()));

    Map<String, Gauge<Long>> gauges = new HashMap<>();
    counts.forEach(name -> gauges.put(name, () -> latest.getValue().figure(name)));
    gauges.put("fetch.requests", () -> latest.getValue().latencies.total());
    MetricRegistry registry = new MetricRegistry();
    // Saved bytes get no counter: the estimate may fall, which monitoring would take for a restart.
    gauges.forEach(
        (name, total) -> {
          if (!name.equals(ExecutorReport.SAVED_BY_ENCODING)) {
            registry.register(name + ".total", new Total(total));
          }
        });

    Stream.of(
            ExecutorReport.PINNED,
            ExecutorReport.USED,
            ExecutorReport.CAP,
            ExecutorReport.GPU_USED,
            ExecutorReport.CONNECTIONS,
            ExecutorReport.LEASES)
        .forEach(name -> gauges.put(name, () -> latest.getValue().figure(name)));
    gauges.put("fetch.micros.p50", () -> latest.getValue().latencies.quantile(0.5));
    gauges.put("fetch.micros.p99", () -> latest.getValue().latencies.quantile(0.99));
    gauges.forEach(registry::register);
    env.metricsSystem().registerSource(new MetricSource("railyard", registry));
  }

  /** Presents a gauge's value as a {@code Counter}, since sinks tell the two apart by class. */
  private static final class Total extends Counter {
    private final Gauge<Long> figure;

    Total(Gauge<Long> figure) {
      this.figure = figure;
    }

    @Override
    public long getCount() {
      return figure.getValue();
    }
  }
}
