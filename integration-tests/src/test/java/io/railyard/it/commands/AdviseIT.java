package io.railyard.it.commands;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import io.railyard.Tier;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.Command;
import io.railyard.it.support.EventLogs;
import io.railyard.it.support.ExecutorLosses;
import io.railyard.it.support.Jobs;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.io.ZStdCompressionCodec;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The jar alone, on logs that Spark wrote. */
final class AdviseIT {
  private static ClusterSpec stock(String name, Path logs) {
    return EventLogs.logging(
        Clusters.railyard(name).unset("spark.jars").unset("spark.shuffle.manager"), logs);
  }

  private static void assertAgrees(JsonNode advice, Outcome<?> outcome) {
    assertThat(
            Stream.of("bytes", "blocks", "taskMillis")
                .map(name -> advice.at("/totals/" + name).asLong()))
        .containsExactly(
            outcome.shuffle("write.bytesWritten"),
            outcome.shuffle("read.localBlocksFetched")
                + outcome.shuffle("read.remoteBlocksFetched"),
            outcome.total("internal.metrics.executorRunTime"));
  }

  @Test
  void everyCodecAndLayoutAgreesWithSparksOwnMetrics() throws Exception {
    Path logs = ClusterSpec.newFolder("event-logs");
    Map<String, Outcome<?>> outcomes = new HashMap<>();
    try (MiniCluster cluster =
        stock("advise", logs)
            .size(0, 2)
            .set("spark.eventLog.compress", "false")
            .set("spark.eventLog.rolling.enabled", "false")
            .start()) {
      outcomes.put("advise", cluster.run(Jobs.join(200_000)));
      for (String codec : List.of("lz4", "lzf", "snappy", "zstd")) {
        cluster.restart(
            Map.of(
                "spark.app.name",
                codec,
                "spark.eventLog.compress",
                "true",
                "spark.eventLog.compression.codec",
                codec,
                "spark.eventLog.rolling.enabled",
                "" + codec.matches("lzf|zstd")),
            0);
        outcomes.put(codec, cluster.run(Jobs.join(20_000)));
      }
    }
    JsonNode ranked = EventLogs.advise(logs);
    Map<String, JsonNode> byName = Command.named(ranked);
    assertThat(byName.keySet()).isEqualTo(outcomes.keySet());
    byName.forEach(
        (name, advice) -> {
          assertAgrees(advice, outcomes.get(name));
          assertThat(advice.get("caveats")).isEmpty();
          assertThat(
                  advice.get("shuffles").findValues("blocks").stream()
                      .mapToLong(JsonNode::asLong)
                      .sum())
              .isCloseTo(advice.at("/totals/blocks").asLong(), within(1L));
        });
    assertThat(byName.get("advise").at("/shuffles/0/name").asText()).isEqualTo("query 0");
    assertThat(byName.get("zstd").get("log").asText()).contains("eventlog_v2_");
    assertThat(byName.get("lz4").get("log").asText()).endsWith(".lz4");
    assertThat(ranked.findValues("savedMillis").stream().map(saved -> -saved.asLong()).toList())
        .isSorted();

    Files.writeString(logs.resolve("notes\u001b[2J.txt"), "to do");
    Command mixed = Command.run("advise", logs.toString());
    assertThat(mixed.exit()).isEqualTo(1);
    assertThat(mixed.out()).contains("Verdict: ", "To be saved");
    assertThat(mixed.err()).contains("notes?[2J.txt: it does not start as Spark's event logs do");
    assertThat(Command.run("advise", logs.resolve("absent").toString()).exit()).isEqualTo(2);
    assertThat(Command.run("advise", "--compare", logs.toString(), logs.toString()).err())
        .contains("holds 6 logs");
  }

  @Test
  void mapsThatALostExecutorCostAreCounted() throws Exception {
    Path logs = ClusterSpec.newFolder("event-logs");
    try (MiniCluster cluster =
        stock("advise-loss", logs)
            .set("spark.serializer", Clusters.KRYO)
            .set("spark.deploy.maxExecutorRetries", "-1")
            .start()) {
      cluster.run(spark -> Jobs.check(Jobs.kept(Jobs.shuffled(spark, 60, 100, 6, 2)), 60, 100));
      ExecutorLosses.killAll(cluster);
      cluster.run(spark -> Jobs.check(Jobs.lastKept(), 60, 100));
    }
    JsonNode advice = EventLogs.advise(logs).get(0);
    assertThat(advice.at("/totals/rerunMaps").asInt()).isEqualTo(6);
    assertThat(advice.at("/shuffles/0/figures/rerunMillis").asLong()).isPositive();
    assertThat(advice.at("/verdict/settings").toString()).contains("railyard.backup");
  }

  /** One query's events over and over, under new numbers, and once a plan larger than the heap. */
  @Test
  @Tag(Tier.SLOW)
  void fiveGigabytesFitAHeapOf256Megabytes() throws Exception {
    Path logs = ClusterSpec.newFolder("event-logs");
    try (MiniCluster cluster =
        stock("advise-large", logs)
            .size(0, 2)
            .set("spark.eventLog.compress", "false")
            .set("spark.eventLog.rolling.enabled", "false")
            .start()) {
      cluster.run(Jobs.join(20_000));
    }
    JsonNode once = EventLogs.advise(logs).get(0);
    List<String> events = Files.readAllLines(Path.of(once.get("log").asText()));
    String[] query =
        String.join(
                "\n",
                events.stream()
                    .filter(line -> line.matches(".{9}\"SparkListener(Stage|Task).*"))
                    .toList())
            .split("(?<=\"(Stage|RDD) ID\":)|(?<=\"Parent IDs\":\\[)(?=\\d)", -1);
    Path large = logs.resolve("large.zstd");
    long repeats = 0;
    try (OutputStream out =
        new ZStdCompressionCodec(new SparkConf())
            .compressedOutputStream(Files.newOutputStream(large))) {
      out.write(
          (events.get(0) + "\n{\"Event\":\"sql\",\"physicalPlanDescription\":\"").getBytes(UTF_8));
      for (int part = 0; part < 300; part++) {
        out.write("x".repeat(1 << 20).getBytes(UTF_8));
      }
      out.write("\"}\n".getBytes(UTF_8));
      for (long bytes = 0; bytes < 5L << 30; repeats++) {
        byte[] next = (String.join("" + (100_000 + repeats), query) + "\n").getBytes(UTF_8);
        out.write(next);
        bytes += next.length;
      }
    }
    ProcessBuilder command =
        Command.prepare(ClusterSpec.jar(), "advise", "--json", large.toString());
    command.command().add(1, "-Xmx256m");
    assertThat(Command.run(command).json(0).at("/applications/0/totals/bytes").asLong())
        .isEqualTo(repeats * once.at("/totals/bytes").asLong());
    Files.delete(large);
  }
}
