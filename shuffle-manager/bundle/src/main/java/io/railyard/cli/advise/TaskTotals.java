package io.railyard.cli.advise;

import io.railyard.cli.eventlog.Event;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** The sums of the metrics of some tasks. Not thread-safe. */
@SuppressWarnings("EnumOrdinal") // An EnumMap would box every value.
final class TaskTotals {
  enum Metric {
    TASK_MILLIS,
    INPUT_RECORDS,
    WRITE_MILLIS,
    BYTES_WRITTEN,
    RECORDS_WRITTEN,
    /** The size, before compression, of what SQL's exchanges wrote. */
    ROW_BYTES,
    ROWS_WRITTEN,
    RERUN_MILLIS,
    RERUN_MAPS,
    FETCH_MILLIS,
    /** The sort time of SQL operators. Spark does not time RDD sorts. */
    SORT_MILLIS,
    BLOCKS,
    BYTES_READ,
    RECORDS_READ,
    /** What Railyard's own lanes and backup carried. */
    RAILYARD_BYTES
  }

  /** The metrics of a stage that are charged to the shuffles that it reads. */
  static final List<Metric> READ_METRICS =
      List.of(Metric.FETCH_MILLIS, Metric.SORT_MILLIS, Metric.BLOCKS, Metric.BYTES_READ);

  static final List<Metric> WRITE_METRICS =
      List.of(
          Metric.WRITE_MILLIS,
          Metric.BYTES_WRITTEN,
          Metric.ROW_BYTES,
          Metric.ROWS_WRITTEN,
          Metric.RERUN_MILLIS,
          Metric.RERUN_MAPS);

  private static final int METRIC_COUNT = Metric.values().length;

  private final double[] sums = new double[METRIC_COUNT];

  static TaskTotals of(Event.Task task, Event.Metrics metrics) {
    TaskTotals totals = new TaskTotals();
    totals.add(Metric.TASK_MILLIS, (double) metrics.runMillis());
    if (metrics.input() != null) {
      totals.add(Metric.INPUT_RECORDS, (double) metrics.input().records());
    }
    Event.Write write = metrics.write();
    if (write != null) {
      totals.add(Metric.WRITE_MILLIS, write.nanos() / 1e6);
      totals.add(Metric.BYTES_WRITTEN, (double) write.bytes());
      totals.add(Metric.RECORDS_WRITTEN, (double) write.records());
    }
    Event.Read read = metrics.read();
    if (read != null) {
      totals.add(Metric.FETCH_MILLIS, (double) read.waitMillis());
      totals.add(Metric.BLOCKS, (double) (read.remoteBlocks() + read.localBlocks()));
      totals.add(Metric.BYTES_READ, (double) (read.remoteBytes() + read.localBytes()));
      totals.add(Metric.RECORDS_READ, (double) read.records());
    }
    Objects.requireNonNullElse(task.accumulables(), List.<Event.Accumulable>of())
        .forEach(totals::add);
    return totals;
  }

  private void add(Event.Accumulable accumulable) {
    String name = Objects.requireNonNullElse(accumulable.name(), "");
    Metric metric =
        switch (name) {
          case "sort time" -> Metric.SORT_MILLIS;
          case "data size" -> Metric.ROW_BYTES;
          case "shuffle records written" -> Metric.ROWS_WRITTEN;
          case "railyard.bytes.spark" -> null;
          default -> name.startsWith("railyard.bytes.") ? Metric.RAILYARD_BYTES : null;
        };
    // A user's own accumulator may have one of these names, and hold anything.
    if (metric != null && accumulable.update() != null && accumulable.update().isJsonPrimitive()) {
      String text = accumulable.update().getAsString();
      add(metric, text.matches("\\d{1,18}") ? Double.parseDouble(text) : 0);
    }
  }

  void add(Metric metric, double amount) {
    sums[metric.ordinal()] += amount;
  }

  void add(TaskTotals other) {
    Arrays.setAll(sums, i -> sums[i] + other.sums[i]);
  }

  void add(TaskTotals other, List<Metric> which, double share) {
    which.forEach(metric -> add(metric, other.get(metric) * share));
  }

  double get(Metric metric) {
    return sums[metric.ordinal()];
  }

  long rounded(Metric metric) {
    return Math.round(get(metric));
  }

  /** Returns a metric as a fraction of the task time. */
  double share(Metric metric) {
    return get(metric) / Math.max(1, get(Metric.TASK_MILLIS));
  }
}
