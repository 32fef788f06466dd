package io.railyard.cli.advise;

import static java.util.Objects.requireNonNullElse;

import io.railyard.cli.advise.TaskTotals.Metric;
import io.railyard.cli.eventlog.Event;
import io.railyard.cli.eventlog.EventLog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The totals of one event log, added up as it is read. Only running stages are kept in memory. Not
 * thread-safe.
 */
final class Application {
  final EventLog log;
  final TaskTotals total = new TaskTotals();
  final Shuffles shuffles = new Shuffles();

  String id = "";
  String name = "";
  String sparkVersion = "";
  Map<String, String> conf = Map.of();
  boolean finished;

  private final Map<List<Integer>, StageAttempt> running = new HashMap<>();
  private final Consumer<StageAttempt> stages;
  private long start;
  private long end;

  /** Reads the log. {@code stages} gets each stage that ran, once it has ended. */
  Application(EventLog log, Consumer<StageAttempt> stages) throws IOException {
    this.log = log;
    this.stages = stages;
    log.read(this::onEvent);
    running.values().forEach(this::ended);
  }

  long millis() {
    return start == 0 ? 0 : Math.max(0, end - start);
  }

  private void onEvent(Event event) {
    Event.Stage stage = event.stage();
    switch (requireNonNullElse(event.kind(), "")) {
      case "SparkListenerLogStart" -> sparkVersion = requireNonNullElse(event.sparkVersion(), "");
      case "SparkListenerEnvironmentUpdate" -> conf = requireNonNullElse(event.properties(), conf);
      case "SparkListenerApplicationStart" -> {
        name = requireNonNullElse(event.appName(), "");
        id =
            requireNonNullElse(event.appId(), "")
                + (event.appAttempt() == null ? "" : "_" + event.appAttempt());
        start = event.timestamp();
      }
      case "SparkListenerApplicationEnd" -> {
        finished = true;
        end = event.timestamp();
      }
      case "SparkListenerExecutorRemoved" -> shuffles.recordLoss();
      case "SparkListenerStageSubmitted" -> {
        if (stage != null) {
          running.put(List.of(stage.id(), stage.attempt()), new StageAttempt(stage, event.job()));
        }
      }
      case "SparkListenerStageCompleted" -> {
        StageAttempt run =
            stage == null ? null : running.remove(List.of(stage.id(), stage.attempt()));
        if (stage != null && run != null) {
          run.ended = Math.max(run.ended, stage.completed());
          ended(run);
        }
      }
      case "SparkListenerTaskEnd" -> taskEnded(event);
      default -> {}
    }
  }

  private void taskEnded(Event event) {
    Event.Task task = event.task();
    String reason = event.reason() == null ? null : event.reason().name();
    if ("FetchFailed".equals(reason)) {
      shuffles.recordLoss();
    }
    // Spark reports a finished map a second time, as resubmitted, when its executor is lost.
    if (task == null || event.metrics() == null || "Resubmitted".equals(reason)) {
      return;
    }
    TaskTotals totals = TaskTotals.of(task, event.metrics());
    end = finished ? end : Math.max(end, task.finished());
    StageAttempt stage = running.get(List.of(event.stageId(), event.stageAttempt()));
    if (stage != null) {
      if ("Success".equals(reason)
          && totals.get(Metric.BYTES_WRITTEN) > 0
          && shuffles.ranAgain(stage, task.partition())
          && !task.speculative()) {
        totals.add(Metric.RERUN_MAPS, 1);
        totals.add(Metric.RERUN_MILLIS, totals.get(Metric.TASK_MILLIS));
      }
      stage.totals.add(totals);
      stage.ended = Math.max(stage.ended, task.finished());
    }
    total.add(totals);
  }

  private void ended(StageAttempt stage) {
    shuffles.add(stage);
    stages.accept(stage);
  }

  /** Warnings about an incomplete log, to be printed with its figures. */
  List<String> caveats() {
    List<String> lines = new ArrayList<>();
    if (!finished) {
      lines.add("The log is in progress or cut short, so these are the figures so far.");
    }
    if (log.isCompacted()) {
      lines.add("The log was compacted, so it lacks the jobs that had ended by then.");
    }
    return lines;
  }
}
