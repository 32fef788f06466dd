package io.railyard.cli.advise;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.railyard.cli.eventlog.EventLog;
import io.railyard.cli.eventlog.Script;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class AdviceTest {
  private static final String SORTED = "{'Name':'sort time','Update':'400'}";
  private static final String CARRIED = "{'Name':'railyard.bytes.tcp','Update':'5'}";

  @TempDir Path folder;

  private Advice advice(Script script) throws IOException {
    return Advice.of(new Application(script.at(folder.resolve("log")), stage -> {}));
  }

  /** Two shuffles, of 3 MB and 1 MB, and one stage that reads both. */
  private static Script join(String settings) {
    return new Script("nightly", settings)
        .stage(0, "large", 2)
        .map(0, 1_500_000)
        .map(1, 1_500_000)
        .completed(1000)
        .stage(1, "small", 4)
        .map(0, 1_000_000)
        .completed(1000)
        .stage(4, "join", 7, 2, 4);
  }

  @Test
  void aStageThatReadsTwoShufflesIsDividedByTheirSizes() throws IOException {
    Advice advice =
        advice(
            join("")
                .reduce(4000, 400, 4_000_000, SORTED, "{'Name':'sort time','Update':[1]}")
                .completed(1)
                .end());
    assertThat(advice.millis()).isEqualTo(60_000);
    assertThat(advice.totals())
        .isEqualTo(
            new Advice.Figures(7000, 400, 4_000_000, 10_000, 3 / 70.0, 8 / 70.0, 4 / 70.0, 0, 0));
    assertThat(advice.shuffles())
        .containsExactly(
            new Advice.Shuffle(
                0,
                "large",
                new Advice.Figures(5000, 300, 3_000_000, 10_000, 0.04, 0.12, 0.06, 0, 0)),
            new Advice.Shuffle(
                1,
                "small",
                new Advice.Figures(2000, 100, 1_000_000, 10_000, 0.05, 0.1, 0.05, 0, 0)));
    assertThat(advice.caveats()).isEmpty();
    assertThat(advice.verdict().lowPercent()).isLessThan(advice.verdict().highPercent());
    assertThat(String.join("\n", advice.lines()))
        .containsPattern("400 +3.8 MiB +9.8 KiB +4.3% +11.4% +5.7% +none +the whole application")
        .contains("Verdict: Railyard should save", "Try spark.sql.extensions=")
        .doesNotContain("backup");
  }

  @Test
  void onlyAMapThatALossMadeRunAgainCountsAsLost() throws IOException {
    Script script =
        new Script("spot", "")
            .stage(0, "map", 2)
            .map(0, 100)
            .map(1, 100)
            .completed(1)
            .stage(1, "a second shuffle of that RDD", 2)
            .map(0, 100)
            .event("ExecutorRemoved", "'Timestamp':5")
            .map(0, 100, "Resubmitted")
            .completed(1)
            .stage(7, "the first again, renumbered", 2)
            .map(1, 100)
            .map(2, 100);
    Advice advice = advice(script);
    assertThat(advice.totals())
        .extracting(
            Advice.Figures::taskMillis, Advice.Figures::rerunMaps, Advice.Figures::rerunMillis)
        .containsExactly(5000L, 1L, 1000L);
    assertThat(advice.shuffles().get(0).figures().rerunMaps()).isEqualTo(1);
    assertThat(advice.verdict().savedMillis()).isGreaterThan(1000);
    assertThat(advice.lines())
        .contains(
            "The log is in progress or cut short, so these are the figures so far.",
            "  Try spark.shuffle.railyard.backup=URI: lost map outputs cost 20.0% of the task"
                + " time.");
  }

  @Test
  void aJobThatComputesHasLittleToGainAndOneWithNoShuffleNothing() throws IOException {
    String hour = "'Executor Run Time':3600000";
    assertThat(advice(join("").task(0, "Success", "", hour)).verdict())
        .returns(true, Verdict::littleToGain)
        .returns("little", Verdict::gain);
    assertThat(
            advice(new Script("scan", "").stage(0, "scan", 1).task(0, "Success", "", hour)).lines())
        .endsWith("Verdict: Nothing to gain: no task shuffled.");
  }

  @Test
  void aGainSmallerThanTwoRunsDifferByIsLittle() {
    TaskTotals brief = new TaskTotals();
    brief.add(TaskTotals.Metric.TASK_MILLIS, 1000);
    brief.add(TaskTotals.Metric.WRITE_MILLIS, 100);
    TaskTotals longer = new TaskTotals();
    longer.add(brief, List.of(TaskTotals.Metric.values()), 1000);
    assertThat(Estimate.of(brief).isLittle()).isTrue();
    assertThat(Estimate.of(brief).low()).isNegative();
    assertThat(Estimate.of(longer).isLittle()).isFalse();
    assertThat(Estimate.of(longer).low()).isPositive();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "'spark.shuffle.manager':'a.Celeborn'|No estimate: it ran with a.Celeborn",
        "'spark.shuffle.sort.io.plugin.class':'a.B'|be off, because spark.shuffle.sort.io.plugin",
        "'spark.dynamicAllocation.enabled':'TRUE'|backup=URI: idle executors",
        "'spark.shuffle.railyard.lanes':'wrong','spark.x':null|Railyard should save"
      })
  void theConfigurationCounts(String settings, String words) throws IOException {
    assertThat(String.join("\n", advice(join(settings).reduce(4000, 400, 4000)).lines()))
        .contains(words);
  }

  @Test
  void aRunWithRailyardGetsNoEstimate() throws IOException {
    assertThat(advice(join("").reduce(1, 1, 1, CARRIED)).verdict())
        .returns(0L, Verdict::savedMillis)
        .returns("no estimate", Verdict::gain);
  }

  @Test
  void theCostliestShufflesAreKeptAmongMoreThanAreHeldOpen() throws IOException {
    Script script = new Script("stream", "");
    for (int batch = 0; batch < 10_100; batch++) {
      script.stage(2 * batch, "batch " + batch, 4 * batch + 1).map(0, 100).completed(1);
      if (batch == 3) {
        script
            .stage(2 * batch + 1, "sink", 4 * batch + 3, 4 * batch + 1)
            .reduce(9000, 1, 100)
            .completed(1);
      }
    }
    assertThat(advice(script).shuffles())
        .hasSize(5)
        .first()
        .returns("batch 3", Advice.Shuffle::name);
  }

  @Test
  void stagesAreMatchedByWhatTheyDidAndNotByTheirNumbers() throws IOException {
    EventLog stock =
        new Script("job", "")
            .stage(0, "run", 2)
            .map(0, 8000)
            .completed(900)
            .stage(1, "run", 4)
            .map(0, 2000)
            .completed(500)
            .stage(2, "sample", 6)
            .completed(10)
            .stage(3, "run", 8, 2, 4)
            .reduce(6000, 2, 10_000)
            .completed(6000)
            .end()
            .at(folder.resolve("stock"));
    EventLog railyard =
        new Script("job", "")
            .stage(0, "run", 2)
            .map(0, 2000)
            .completed(250)
            .stage(1, "run", 4)
            .map(0, 8000)
            .completed(300)
            .stage(2, "run", 8, 2, 4)
            .reduce(2000, 2, 9000, CARRIED)
            .completed(2000)
            .end()
            .at(folder.resolve("railyard"));

    Comparison comparison = Comparison.of(stock, railyard);
    assertThat(comparison.stages())
        .extracting(Comparison.Row::stockId, Comparison.Row::railyardId)
        .containsExactly(tuple(0, 1), tuple(1, 0), tuple(3, 2), tuple(2, null));
    assertThat(String.join("\n", comparison.lines()))
        .containsPattern(
            "900 ms +300 ms +3.00x +1.0 s +1.0 s +1.00x +7.8 KiB +7.8 KiB +1.00x +stage 0/1")
        .contains("Stages that ran only on stock: 1;", "the tasks took 50.0% less time.");
    assertThatThrownBy(() -> Comparison.of(railyard, stock))
        .hasMessageContaining("wrong way round");
    assertThat(Comparison.of(stock, stock).verdict()).startsWith("Railyard carried no block");
  }
}
