package io.railyard.spark.metrics;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.codahale.metrics.CachedGauge;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.metrics.source.Source;

/**
 * A {@link Report} as gauges in Spark's metrics system: an executor's own, or on the driver the
 * total.
 */
public record MetricSource(String sourceName, MetricRegistry metricRegistry) implements Source {
  public static void register(SparkEnv env, Supplier<Report> reports) {
    // A sink reads all the gauges in a row.
    Gauge<Report> latest =
        new CachedGauge<>(1, SECONDS) {
          @Override
          protected Report loadValue() {
            return reports.get();
          }
        };
    List<String> names =
        new ArrayList<>(
            List.of(
                Report.FAILOVERS,
                Report.PINNED,
                Report.USED,
                Report.CAP,
                Report.GPU_USED,
                Report.CONNECTIONS,
                Report.LEASES));
    names.addAll(Report.ENCODING);
    names.addAll(Report.BACKUP);
    Counters.lanes().forEach(lane -> names.add(Report.BYTES + lane));
    EnumSet.complementOf(EnumSet.of(Counters.Fallback.ENCRYPTED))
        .forEach(reason -> names.add(reason.metric()));

    Map<String, Gauge<Long>> gauges = new HashMap<>();
    names.forEach(name -> gauges.put(name, () -> latest.getValue().figure(name)));
    gauges.put("fetch.requests", () -> latest.getValue().latencies.total());
    gauges.put("fetch.micros.p50", () -> latest.getValue().latencies.quantile(0.5));
    gauges.put("fetch.micros.p99", () -> latest.getValue().latencies.quantile(0.99));
    MetricRegistry registry = new MetricRegistry();
    gauges.forEach(registry::register);
    env.metricsSystem().registerSource(new MetricSource("railyard", registry));
  }
}
