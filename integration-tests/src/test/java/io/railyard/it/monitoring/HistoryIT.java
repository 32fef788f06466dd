package io.railyard.it.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.EventLogs;
import io.railyard.it.support.HistoryServer;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.SparkReleases;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import io.railyard.rig.SparkHome;
import io.railyard.spark.metrics.DriverReports;
import io.railyard.spark.metrics.ExecutorReport;
import io.railyard.spark.peers.DriverRpc;
import io.railyard.testing.Chromium;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import org.apache.spark.SparkEnv;
import org.apache.spark.util.Utils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tab in Spark's history server, with our jar and without. */
final class HistoryIT {
  private static final int EXECUTORS = 500;
  private static final String MARKUP = "<script>document.title='ran'</script>";

  private static ClusterSpec plainLog(ClusterSpec spec, Path logs) {
    return EventLogs.logging(spec, logs)
        .size(0, 2)
        .unset("spark.jars")
        .classPath(ClusterSpec.jar())
        .set("spark.eventLog.compress", "false")
        .set("spark.eventLog.rolling.enabled", "false");
  }

  /** In the driver, as if from executors. */
  private static boolean sendMadeUpReports() throws IOException {
    SplittableRandom random = new SplittableRandom(20);
    for (int executor = 0; executor < EXECUTORS; executor++) {
      ExecutorReport report = new ExecutorReport();
      for (int owner = 0; owner < EXECUTORS; owner++) {
        long bytes = random.nextLong(1 << 30) * (owner / 40 == 7 ? 3 : 1);
        report.counts.merge("bytes.tcp", bytes, Long::sum);
        report.heat.add(executor, owner, bytes);
        report.latencies.add(200_000 + bytes / 100);
      }
      report.levels.putAll(
          Map.of(ExecutorReport.PINNED, random.nextLong(90 << 20), ExecutorReport.CAP, 96L << 20));
      report.passedOver.add("verbs", "the host has no RDMA device");
      report.fallbacks.add("A read left the tcp lane", MARKUP + executor);
      DriverReports.send(DriverRpc.connect(SparkEnv.get()), "" + executor, report);
    }
    return true;
  }

  @Test
  void theTabShowsWithTheJarAndTheLogReplaysWithout() throws Exception {
    Path logs = ClusterSpec.newFolder("event-logs");
    Chromium browser = Chromium.in(ClusterSpec.newFolder("browser"));
    String ours;
    String stock;
    Outcome<Long> outcome;
    try (MiniCluster cluster = plainLog(Clusters.railyard("history"), logs).start()) {
      ours = cluster.applicationId();
      outcome = cluster.run(Jobs.join(20_000));
      cluster.run(spark -> sendMadeUpReports());
      cluster.restart(Map.of("spark.shuffle.manager", "sort"), 0);
      stock = cluster.run(spark -> spark.sparkContext().applicationId()).value();
      cluster.run(Jobs.join(20_000));
    }
    List<String> events = Files.readAllLines(logs.resolve(ours));
    assertThat(
            events.stream()
                .filter(line -> line.contains("TabEvent"))
                .mapToInt(String::length)
                .sum())
        .isBetween(10_000, 64 << 10);
    Files.write(
        logs.resolve("later"),
        events.stream()
            .map(
                line ->
                    line.replace(ours, "later")
                        .replace("\"version\":1,", "\"version\":99,\"more\":[],"))
            .toList());

    // The second server finds the first one's store, and replays nothing.
    String store = "spark.history.store.path=" + ClusterSpec.newFolder("history-store");
    for (int start = 0; start < 2; start++) {
      try (HistoryServer server = new HistoryServer(SparkHome.standard(), logs, true, store)) {
        String url = server.pagesOf(ours) + "/railyard/";
        String page = browser.dom(url);
        assertThat(page)
            .containsPattern("<title>[^<]*Railyard</title>")
            .containsPattern("<a [^>]*href=\"/history/" + ours + "/railyard/\">Railyard</a>")
            .contains(
                Utils.bytesToString(outcome.bytesByLane().get("self")),
                "the host has no RDMA device <em>(50",
                "Each row and column is 8 executors",
                "All 501",
                "&lt;script&gt;");
        assertThat(Pattern.compile("<tr>").matcher(page).results().count()).isLessThan(45);
        if (start == 0) {
          browser.screenshot(url, Path.of("target/history-at-500-executors.png"));
          assertThat(HistoryServer.get(server.pagesOf(stock) + "/jobs/"))
              .doesNotContain("/railyard/");
          assertThat(HistoryServer.get(server.pagesOf("later") + "/railyard/"))
              .contains("they are in format 99");
        }
        assertThat(server.log()).doesNotContain("ERROR", "Exception");
      }
    }

    try (HistoryServer server = new HistoryServer(SparkHome.standard(), logs, false)) {
      String pages = server.pagesOf(ours);
      assertThat(browser.dom(pages + "/jobs/"))
          .contains("Completed Jobs", "Total Uptime")
          .doesNotContain("/railyard/", "Active Jobs");
      assertThat(HistoryServer.get(pages.replace("/history/", "/api/v1/applications/")))
          .contains("\"completed\" : true");
      assertThat(server.log()).doesNotContain("ERROR", "Exception");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"3.5-2.12", "4.3"})
  @Tag(Tier.SLOW)
  void theOldestAndNewestSparkShowIt(String release) throws Exception {
    Path logs = ClusterSpec.newFolder("event-logs");
    String id;
    try (MiniCluster cluster = plainLog(SparkReleases.on(release), logs).start()) {
      id = cluster.applicationId();
      cluster.run(Jobs.join(20_000));
    }
    try (HistoryServer server =
        new HistoryServer(SparkHome.of(SparkReleases.jars(release)), logs, true)) {
      assertThat(HistoryServer.get(server.pagesOf(id) + "/railyard/"))
          .contains("id=\"railyard-encoding\"");
      assertThat(server.log()).doesNotContain("ERROR", "Exception");
    }
  }
}
