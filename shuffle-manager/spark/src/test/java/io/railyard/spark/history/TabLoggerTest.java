package io.railyard.spark.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.railyard.spark.metrics.ExecutorReport;
import io.railyard.spark.metrics.HeatMap;
import io.railyard.spark.metrics.Overview;
import io.railyard.transport.util.ReasonCounts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.scheduler.JobSucceeded$;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.util.JsonProtocol;
import org.junit.jupiter.api.Test;
import scala.Option;

final class TabLoggerTest {
  private static final List<Overview.Memory> FULLEST = List.of(new Overview.Memory("7", 1, 2, 3));

  private static Overview overview(Random random, int executors) {
    ExecutorReport total = new ExecutorReport();
    total.counts.put("bytes.tcp", random.nextLong());
    total.levels.put(ExecutorReport.CAP, random.nextLong());
    total.latencies.add(random.nextLong(1L << 40));
    total.passedOver.add("verbs", "the port is down é" + random.nextInt());
    for (int cell = 0; cell < executors * executors; cell++) {
      total.heat.add(cell / executors, cell % executors, random.nextLong(1L << 36));
    }
    return new Overview(total, executors, FULLEST, List.of("a notice"));
  }

  @Property(seed = "20", tries = 100)
  void figuresSurviveEncodingAndDamageIsRefused(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    Overview written = overview(random, random.nextInt(80));
    String text = written.encode();
    Overview read = Overview.decode(Overview.VERSION, text);
    assertThat(read).usingRecursiveComparison().isEqualTo(written);

    int at = random.nextInt(text.length() - 8);
    String damaged =
        random.nextBoolean()
            ? text.substring(0, at)
            : text.substring(0, at) + (text.charAt(at) == 'A' ? '!' : 'A') + text.substring(at + 1);
    Throwable refusal = catchThrowable(() -> Overview.decode(Overview.VERSION, damaged));
    if (refusal == null) {
      assertThat(Overview.decode(Overview.VERSION, damaged).encode()).isEqualTo(read.encode());
    } else {
      assertThat(refusal).hasMessageStartingWith("they are damaged");
    }
  }

  /** The file stands for the logs that users keep, so it never changes. */
  @Test
  void aLogOfTheFirstFormatIsRead() throws IOException {
    TabEvent event =
        (TabEvent)
            JsonProtocol.sparkEventFromJson(
                Files.readString(Path.of("src/test/resources/tab-event-1.json")));
    Overview read = Overview.decode(event.version, event.figures);
    assertThat(read.total().counts).isEqualTo(Map.of("bytes.tcp", 1000L));
    assertThat(read.total().levels).isEqualTo(Map.of(ExecutorReport.CAP, 96L));
    assertThat(read.total().latencies.quantile(1)).isEqualTo(1024);
    assertThat(read.total().heat.cells()).isEqualTo(Map.of(new HeatMap.Cell(0, 1), 1000L));
    assertThat(read.total().passedOver.list())
        .containsExactly(new ReasonCounts.Reason("verbs", "none", 2));
    assertThat(read.total().fallbacks.list())
        .containsExactly(new ReasonCounts.Reason("left", "é", 3));
    assertThat(List.of(read.executors(), read.fullest(), read.notices()))
        .isEqualTo(List.of(2, FULLEST, List.of("a notice")));
  }

  @Test
  void aLaterFormatIsRefusedByName() {
    assertThatThrownBy(() -> Overview.decode(Overview.VERSION + 1, ""))
        .hasMessageContainingAll("format " + (Overview.VERSION + 1), "a newer jar");
  }

  @Test
  void aDayOfJobsOn500ExecutorsAddsUnderTwoMegabytesAndAnIdleEndNothing() {
    Overview overview = overview(new Random(1), 500);
    List<TabEvent> log = new ArrayList<>();
    TabLogger logger = new TabLogger(() -> overview, log::add);
    long day = Duration.ofDays(1).toMillis();
    for (long time = 0; time < day; time += 1000) {
      overview.total().counts.put("bytes.tcp", time);
      logger.onJobEnd(new SparkListenerJobEnd(0, time, JobSucceeded$.MODULE$));
    }
    logger.onApplicationEnd(SparkListenerApplicationEnd.apply(day, Option.empty()));
    logger.onApplicationEnd(SparkListenerApplicationEnd.apply(day + 1, Option.empty()));

    assertThat(log.stream().map(event -> event.time / 60_000))
        .startsWith(0L, 1L, 3L, 7L, 15L, 31L, 63L, 123L, 183L)
        .endsWith(1383L, 1440L);
    assertThat(
            log.stream()
                .mapToInt(event -> JsonProtocol.sparkEventToJsonString(event).length())
                .sum())
        .isBetween(100_000, 2_000_000);
  }
}
