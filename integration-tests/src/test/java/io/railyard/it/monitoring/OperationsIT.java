package io.railyard.it.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.management.Attribute;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

/** What an operator sees of a running application, and can change in it. */
final class OperationsIT {
  private static final String BEAN = "io.railyard:type=Settings";

  /** A gauge of the driver's, as Prometheus scrapes it. */
  static long scraped(MiniCluster cluster, String name) throws IOException {
    Matcher gauge =
        Pattern.compile("_driver_railyard_" + name + "_Value\\S* (\\d+)")
            .matcher(Clusters.page(cluster, "/metrics/prometheus/"));
    assertThat(gauge.find()).as(name).isTrue();
    return Long.parseLong(gauge.group(1));
  }

  /** An attribute of the one bean that matches, from each executor. */
  private static List<String> onExecutors(MiniCluster cluster, String pattern, String attribute)
      throws IOException {
    Gate both = Gate.in(cluster);
    return cluster
        .run(
            spark ->
                List.copyOf(
                    Jobs.context(spark)
                        .parallelize(List.of(0, 1), 2)
                        .map(
                            task -> {
                              both.meet();
                              MBeanServer server = ManagementFactory.getPlatformMBeanServer();
                              return server
                                  .getAttribute(
                                      server
                                          .queryNames(new ObjectName(pattern), null)
                                          .iterator()
                                          .next(),
                                      attribute)
                                  .toString();
                            })
                        .collect()))
        .value();
  }

  private static void tune(MiniCluster cluster, String name, String value) {
    cluster.run(
        spark -> {
          ManagementFactory.getPlatformMBeanServer()
              .setAttribute(new ObjectName(BEAN), new Attribute(name, value));
          return true;
        });
    Clusters.patiently()
        .untilAsserted(
            () -> assertThat(onExecutors(cluster, BEAN, name)).containsExactly(value, value));
  }

  @Test
  void metricsTheTabLiveTuningAndTheSummary() throws IOException {
    MiniCluster cluster =
        Clusters.withUi(Clusters.railyard("operations"))
            .set("spark.serializer", Clusters.KRYO)
            .set("spark.metrics.conf.*.sink.jmx.class", "org.apache.spark.metrics.sink.JmxSink")
            .set(
                "spark.metrics.conf.*.sink.prometheusServlet.class",
                "org.apache.spark.metrics.sink.PrometheusServlet")
            .set("spark.metrics.conf.*.sink.prometheusServlet.path", "/metrics/prometheus")
            .set("spark.executorEnv.RAILYARD_LANES", "shm,tcp")
            .set("spark.executorEnv.RAILYARD_PREFETCH", "1m")
            .tune("prefetch", "4m")
            .tune("eager.threshold", "0")
            .start();
    try (cluster) {
      Outcome<Integer> first = cluster.run(TwoOwners.spread(cluster));
      Clusters.assertCarriedBy("shm", first);
      long bytes = first.bytesByLane().get("shm");
      Clusters.patiently().until(() -> scraped(cluster, "bytes_shm") == bytes);
      assertThat(
              onExecutors(cluster, "metrics:name=*.railyard.bytes.shm,*", "Value").stream()
                  .mapToLong(Long::parseLong)
                  .sum())
          .isEqualTo(bytes);
      assertThat(Clusters.page(cluster, "/metrics/prometheus/"))
          .contains("_driver_railyard_bytes_shm_total_Count{type=\"counters\"} " + bytes + "\n");
      assertThat(scraped(cluster, "memory_cap")).isEqualTo(2 * (96L << 20));
      assertThat(scraped(cluster, "memory_pinned")).isBetween(1L, 2 * (96L << 20));
      assertThat(scraped(cluster, "fetch_micros_p50")).isPositive();
      assertThat(onExecutors(cluster, BEAN, "prefetch")).containsOnly("4m");
      assertThat(Clusters.page(cluster, "/railyard/"))
          .contains(
              "RDMA was not used: not allowed by spark.shuffle.railyard.lanes", "(2 executors)")
          .containsPattern("<title>[01] read [\\d.]+ MiB from [01]</title>");

      long requests = scraped(cluster, "fetch_requests");
      tune(cluster, "chunk", "256k");
      Outcome<Integer> second = cluster.run(TwoOwners.spread(cluster));
      Clusters.patiently()
          .until(
              () ->
                  scraped(cluster, "fetch_requests") - requests
                      >= second.bytesByLane().get("shm") / (256 << 10));

      Job<Integer> small = Jobs.blobs(200, 200, 16, 8);
      Clusters.assertCarriedBy("shm", cluster.run(small));
      tune(cluster, "eager.threshold", "64k");
      Clusters.assertCarriedBy("tcp", cluster.run(small));
    }
    assertThat(cluster.logs().lines().filter(line -> line.matches(".*Railyard [\\d.]+ is .*")))
        .singleElement()
        .asString()
        .endsWith("is on. Settings that differ from the defaults: eager.threshold=0, prefetch=4m");
    assertThat(cluster.logs().lines().filter(line -> line.contains("Railyard summary")))
        .singleElement()
        .asString()
        .containsPattern("114\\.\\d MiB fetched \\(self .*, shm .*, tcp .*fetcher: 0; failovers: 0")
        .endsWith("RDMA was not used: not allowed by spark.shuffle.railyard.lanes");
  }

  @Test
  void executorsWhoseEnvironmentTurnsRailyardOffUseSparksShuffleAndSaySo() throws IOException {
    try (MiniCluster cluster =
        Clusters.withUi(Clusters.railyard("executors-off"))
            .set("spark.executorEnv.RAILYARD_ENABLED", "no")
            .start()) {
      assertThat(cluster.run(Jobs.join(20_000)).bytesByLane()).isEmpty();
      assertThat(Clusters.page(cluster, "/railyard/")).contains("Railyard is not enabled there");
    }
  }
}
