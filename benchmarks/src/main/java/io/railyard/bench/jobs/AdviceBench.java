package io.railyard.bench.jobs;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.railyard.bench.harness.EventLogs;
import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Side;
import io.railyard.bench.harness.Table;
import io.railyard.rig.ClusterSpec;
import io.railyard.testing.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;

/**
 * Checks the predictions of {@code advise}. It runs that command on stock Spark's event logs, and
 * uses Railyard's logs only for the task time that was really taken.
 */
@CommandLine.Command(
    name = "advice",
    description = "Holds advise's ranges to the gains in the logs of bench hosts --event-logs.")
public final class AdviceBench implements Callable<Integer> {
  @CommandLine.Parameters(paramLabel = "FOLDER", description = "What --event-logs named.")
  Path root = Path.of("");

  @CommandLine.Option(
      names = "--only",
      paramLabel = "REGEX",
      description = "The jobs' folders to take. Default: all.")
  Pattern only = Pattern.compile(".*");

  @Override
  public Integer call() throws IOException, InterruptedException {
    List<Path> jobs;
    try (Stream<Path> all = Files.list(root)) {
      jobs =
          all.filter(job -> only.matcher(job.getFileName().toString()).matches()).sorted().toList();
    }
    if (jobs.isEmpty()) {
      throw new IllegalArgumentException(root + " has no such job");
    }
    Table table = new Table("Job", "Stock task time", "Verdict", "Range", "Measured", "Holds");
    int held = 0;
    double widths = 0;
    for (Path job : jobs) {
      List<JsonNode> stock = advise(EventLogs.folder(job, Side.STOCK));
      double before = median(stock, "/totals/taskMillis");
      double after = median(advise(EventLogs.folder(job, Side.RAILYARD)), "/totals/taskMillis");
      double gain = 100 * (1 - after / before);
      // The verdict from a single run, which is what a user would get.
      JsonNode verdict = stock.get(0).get("verdict");
      int low = verdict.get("lowPercent").asInt();
      int high = verdict.get("highPercent").asInt();
      boolean holds = low <= Math.round(gain) && Math.round(gain) <= high;
      held += holds ? 1 : 0;
      widths += high - low;
      table.add(
          stock.get(0).get("name").asText(),
          Table.seconds(before / 1e3),
          verdict.get("littleToGain").asBoolean() ? "little to gain" : "a gain",
          low + "% to " + high + "%",
          Math.round(gain) + "%",
          holds ? "yes" : "no");
    }
    table.print();
    System.out.printf(
        Locale.ROOT,
        "The range holds for %d of %d jobs, and is %.0f points wide on average.%n",
        held,
        jobs.size(),
        widths / jobs.size());
    return 0;
  }

  private static double median(List<JsonNode> runs, String figure) {
    return Rounds.median(runs, run -> run.at(figure).asDouble());
  }

  /** Returns the advice for each application, in the order in which they ran. */
  private static List<JsonNode> advise(Path logs) throws IOException, InterruptedException {
    Process command =
        new ProcessBuilder(
                ChildJvm.JAVA,
                "-jar",
                ClusterSpec.jar().toString(),
                "advise",
                "--json",
                logs.toString())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    JsonNode advice = new ObjectMapper().readTree(command.getInputStream());
    if (command.waitFor() != 0) {
      throw new IOException("advise could not read " + logs);
    }
    List<JsonNode> runs = new ArrayList<>();
    advice.get("applications").forEach(runs::add);
    runs.sort(Comparator.comparing(run -> run.get("id").asText()));
    return runs;
  }
}
