package io.railyard.spark.ui;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.spark.LocalSpark;
import io.railyard.spark.metrics.DriverReports;
import io.railyard.spark.metrics.ExecutorReport;
import io.railyard.spark.peers.DriverRpc;
import io.railyard.testing.Chromium;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import javax.imageio.ImageIO;
import org.apache.spark.SparkEnv;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Spark's real UI in headless Chromium, with the reports of 1,000 made-up executors. */
final class TabTest {
  private static final int EXECUTORS = 1000;
  private static final String MARKUP =
      "</td><script>document.title='ran'</script><b id=\"injected\">%s";

  @TempDir Path folder;

  private static ExecutorReport report(int executor) {
    SplittableRandom random = new SplittableRandom(executor);
    boolean rdma = executor < 960;
    ExecutorReport report = new ExecutorReport();
    for (int owner = 0; owner < EXECUTORS; owner++) {
      long bytes = random.nextLong(1 << 20) * (owner / 40 == 7 ? 3 : 1);
      report.counts.merge(rdma ? "bytes.verbs" : "bytes.tcp", bytes, Long::sum);
      report.heat.add(executor, owner, bytes);
      report.latencies.add(200_000 + bytes);
    }
    report.counts.putAll(
        Map.of(
            ExecutorReport.BEFORE_ENCODING,
            8L << 30,
            ExecutorReport.AFTER_ENCODING,
            1L << 30,
            ExecutorReport.SAVED_BY_ENCODING,
            2L << 30));
    report.levels.putAll(
        Map.of(ExecutorReport.PINNED, random.nextLong(90 << 20), ExecutorReport.CAP, 96L << 20));
    if (!rdma) {
      report.passedOver.add("verbs", "no RDMA port is usable: mlx5_0:1: the port is down");
      report.fallbacks.add(
          "A read left the tcp lane", "cannot connect to 192.0.2." + executor % 256);
    }
    return report;
  }

  @Test
  @Tag(Tier.CI)
  void aThousandExecutorsFitOnePageAndTheirTextStaysText()
      throws IOException, InterruptedException {
    Chromium browser = Chromium.in(folder);
    try (LocalSpark spark =
        new LocalSpark("spark.ui.enabled=true", "spark.ui.port=0", "@<i>lanes=tcp")) {
      assertThat(spark.pairs(1000, 2).groupByKey().count()).isEqualTo(100);
      UnaryOperator<byte[]> driver = DriverRpc.connect(SparkEnv.get());
      for (int executor = 0; executor < EXECUTORS; executor++) {
        assertThat(DriverReports.send(driver, "" + executor, report(executor))).isEmpty();
      }
      ExecutorReport hostile = new ExecutorReport();
      hostile.levels.putAll(Map.of(ExecutorReport.PINNED, 1L, ExecutorReport.CAP, 1L));
      hostile.passedOver.add("shm", MARKUP);
      hostile.fallbacks.add(MARKUP, MARKUP);
      assertThat(DriverReports.send(driver, MARKUP, hostile)).isEmpty();

      String url =
          "http://127.0.0.1:" + spark.sql.sparkContext().ui().get().boundPort() + "/railyard/";
      String page = browser.dom(url);
      assertThat(page)
          .containsPattern("<title>[^<]*Railyard</title>")
          .containsPattern("<a [^>]*href=\"/railyard/\">Railyard</a>")
          .containsPattern("RDMA carried 96\\.\\d% of the bytes between executors")
          .containsPattern("Before encoding.*7\\.8 TiB.* 100\\.0%")
          .containsPattern("Stock Spark, estimated.*2\\.9 TiB.* 37\\.5%")
          .containsPattern("After encoding.*1000\\.0 GiB.* 12\\.5%")
          .contains(
              "the port is down <em>(40 executors)</em>",
              "Each row and column is 16 executors",
              "All 1002",
              "railyard.&lt;i&gt;lanes")
          .doesNotContain("<b id=", "<i>");
      assertThat(occurrences(page, "&lt;script&gt;")).isEqualTo(4);
      assertThat(occurrences(page, "cannot connect to")).isEqualTo(1);
      assertThat(occurrences(page, " read ")).isBetween(63L * 63, 63L * 63 + 1);
      assertThat(occurrences(page, "<tr>")).isLessThan(40);

      Path picture = Path.of("target/tab-at-1000-executors.png").toAbsolutePath();
      browser.screenshot(url, picture);
      BufferedImage image = ImageIO.read(picture.toFile());
      assertThat(
              Arrays.stream(
                      image.getRGB(
                          0, 0, image.getWidth(), image.getHeight(), null, 0, image.getWidth()))
                  .mapToObj(Color::new)
                  .filter(pixel -> pixel.getBlue() > pixel.getRed() + 15)
                  .count())
          .as("the heat map's pixels")
          .isGreaterThan(400 * 400);
    }
  }

  private static long occurrences(String text, String part) {
    return Pattern.compile(Pattern.quote(part)).matcher(text).results().count();
  }
}
