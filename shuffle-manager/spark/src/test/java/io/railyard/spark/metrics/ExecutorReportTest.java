package io.railyard.spark.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.shuffle.conf.LiveSettings;
import io.railyard.spark.conf.SparkValues;
import io.railyard.transport.util.ReasonCounts;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

final class ExecutorReportTest {
  @Test
  void bytesOnUcxAreNotSaidToHaveMissedRdma() {
    assertThat(
            Summary.rdma(Map.of("bytes.ucx", 3L, "bytes.tcp", 1L), new ExecutorReport().passedOver))
        .startsWith("UCX carried 75.0%");
  }

  private final DriverReports reports =
      new DriverReports(
          new LiveSettings(
              SparkValues.REGISTRY, SparkValues.REGISTRY.resolve("", Map.of()), changed -> {}));

  private void send(String executor, ExecutorReport report) throws IOException {
    assertThat(
            DriverReports.send(
                request -> {
                  try {
                    return reports.answer(request);
                  } catch (IOException e) {
                    throw new UncheckedIOException(e);
                  }
                },
                executor,
                report))
        .isEmpty();
  }

  @Property(seed = "11", tries = 100)
  void aReportArrivesWhole(
      @ForAll long seed,
      @ForAll String why,
      @ForAll @IntRange(min = 1, max = 1_000_000_000) int ids)
      throws IOException {
    SplittableRandom random = new SplittableRandom(seed);
    ExecutorReport sent = new ExecutorReport();
    sent.counts.put("bytes.shm", random.nextLong());
    sent.levels.put(ExecutorReport.PINNED, random.nextLong());
    sent.passedOver.add("verbs", why);
    sent.fallbacks.add(new ReasonCounts.Reason("a fallback", why, random.nextLong()));
    for (int i = 0; i < 50; i++) {
      sent.latencies.add(random.nextLong(Long.MAX_VALUE) >> i);
      sent.heat.add(random.nextInt(ids), random.nextInt(ids), 3);
    }
    send("1", sent);
    ExecutorReport arrived = reports.live().get("1");
    assertThat(arrived)
        .usingRecursiveComparison()
        .comparingOnlyFields("counts", "levels", "latencies")
        .isEqualTo(sent);
    assertThat(arrived.passedOver.list()).isEqualTo(sent.passedOver.list());
    assertThat(arrived.fallbacks.list()).isEqualTo(sent.fallbacks.list());
    assertThat(arrived.heat.cells()).isEqualTo(sent.heat.cells());
    assertThat(arrived.heat.groupSize()).isEqualTo(sent.heat.groupSize());
  }

  @Property(seed = "12", tries = 100)
  void heatMapsOfAnyScaleAddUpCellByCell(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    List<int[]> reads = new ArrayList<>();
    HeatMap total = new HeatMap();
    for (int part = 0; part < 5; part++) {
      HeatMap each = new HeatMap();
      int ids = 1 << random.nextInt(14);
      for (int i = 0; i < 40; i++) {
        int[] read = {random.nextInt(ids), random.nextInt(ids), random.nextInt(1000)};
        reads.add(read);
        each.add(read[0], read[1], read[2]);
      }
      total.add(each);
    }
    int run = total.groupSize();
    int largest = reads.stream().mapToInt(read -> Math.max(read[0], read[1])).max().orElseThrow();
    assertThat(largest / run).isBetween(run == 1 ? 0 : HeatMap.SIDE / 2, HeatMap.SIDE - 1);
    assertThat(total.cells())
        .isEqualTo(
            reads.stream()
                .collect(
                    Collectors.groupingBy(
                        read -> new HeatMap.Cell(read[0] / run * run, read[1] / run * run),
                        Collectors.summingLong(read -> read[2]))));
  }

  @Test
  void quantilesAreTheBoundsOfTheirBuckets() {
    Latencies times = new Latencies();
    assertThat(times.quantile(0.5)).isZero();
    IntStream.range(0, 98).forEach(i -> times.add(100_000));
    times.add(3_000_000);
    times.add(1_000_000_000);
    assertThat(List.of(times.quantile(0.5), times.quantile(0.99), times.quantile(1)))
        .containsExactly(128L, 4096L, 1L << 20);
  }

  @Test
  void anExecutorThatLeavesIsCountedOnceAndHoldsNothing() throws IOException {
    ExecutorReport report = new ExecutorReport();
    report.counts.put("bytes.tcp", 5L);
    report.levels.put(ExecutorReport.PINNED, 7L);
    for (String executor : List.of("1", "1", "2")) {
      send(executor, report);
    }
    reports.leave("1");
    send("1", report);
    assertThat(reports.total().figure("bytes.tcp")).isEqualTo(10);
    assertThat(reports.total().figure(ExecutorReport.PINNED)).isEqualTo(7);
  }

  @Test
  void theSummarySaysWhetherRdmaWasUsedAndWhyNot() {
    ExecutorReport total = new ExecutorReport();
    assertThat(Summary.line(Map.of("bytes.self", 2048L), total))
        .isEqualTo(
            "Railyard summary: 2.0 KiB fetched (self 2.0 KiB); fallbacks to Spark's fetcher: 0;"
                + " failovers: 0. RDMA was not used: no block has crossed between executors.");
    total.passedOver.add("verbs", "the port is down");
    assertThat(Summary.line(Map.of("bytes.spark", 1L, "fallbacks.unknown", 2L), total))
        .endsWith("fetcher: 2; failovers: 0. RDMA was not used: the port is down");
    assertThat(
            Summary.rdma(
                Map.of("bytes.self", 50L, "bytes.verbs", 3L, "bytes.tcp", 1L), total.passedOver))
        .isEqualTo(
            "RDMA carried 75.0% of the bytes between executors. Where it did not: the port is"
                + " down");
  }
}
