package io.railyard.cli.advise;

import static java.util.Objects.requireNonNullElse;

import io.railyard.cli.eventlog.Event;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One attempt of a stage. A shuffle is identified by the RDD that it was written from, because logs
 * do not name shuffles and adaptive execution renumbers map stages.
 */
final class StageAttempt {
  private static final int MAX_NAME = 100;
  private static final Pattern SCAN = Pattern.compile("\"name\":\"((?:Batch)?Scan [^\"]*)");

  final int id;

  /** Spark's name for the stage, which is the same in each run of a job. */
  final String callSite;

  /** The name to display. */
  final String name;

  final long submitted;
  final TaskTotals totals = new TaskTotals();

  /** The stage's last RDD. */
  final int outputRdd;

  /** The parents of its RDDs that lie in other stages. */
  final List<Integer> inputRdds;

  long ended;

  StageAttempt(Event.Stage stage, Event.@Nullable Job job) {
    id = stage.id();
    callSite = shortened(requireNonNullElse(stage.name(), "")).intern();
    submitted = stage.submitted();
    ended = submitted;
    List<Event.Rdd> rdds = requireNonNullElse(stage.rdds(), List.of());
    Set<Integer> own = rdds.stream().map(Event.Rdd::id).collect(Collectors.toSet());
    outputRdd = own.stream().mapToInt(Integer::intValue).max().orElse(-1);
    inputRdds =
        rdds.stream()
            .flatMap(rdd -> requireNonNullElse(rdd.parents(), List.<Integer>of()).stream())
            .filter(parent -> !own.contains(parent))
            .distinct()
            .toList();
    name = job == null || job.query() == null ? callSite : shortened(describe(job, rdds));
  }

  /**
   * Names a SQL stage by its query and scans, since most such stages share one call site inside
   * Spark.
   */
  private static String describe(Event.Job job, List<Event.Rdd> rdds) {
    return Stream.of(
            Stream.of("query " + job.query()),
            rdds.stream()
                .flatMap(rdd -> SCAN.matcher(requireNonNullElse(rdd.scope(), "")).results())
                .map(scan -> scan.group(1).strip()),
            Stream.ofNullable(job.description())
                .map(text -> shortened(text).strip().replaceAll("\\s+", " ")))
        .flatMap(parts -> parts)
        .distinct()
        .collect(Collectors.joining(", "));
  }

  private static String shortened(String text) {
    return text.substring(0, Math.min(text.length(), MAX_NAME));
  }
}
