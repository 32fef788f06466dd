package io.railyard.spark.metrics;

/** Counts what one task does, both in the task's accumulators and in its executor's report. */
public record TaskCounters(Counters task, ReportRecorder executor) {
  public void add(String metric, long amount) {
    task.add(metric, amount);
    executor.add(metric, amount);
  }

  /** {@code owner} is an executor's id, or empty if the bytes did not come from its worker. */
  public void carried(String owner, String lane, long bytes) {
    add(ExecutorReport.BYTES + lane, bytes);
    executor.carriedFrom(owner, bytes);
  }

  public void leftToSpark(Counters.Fallback reason, String why) {
    add(reason.metric(), 1);
    executor.fellBack("Spark's own fetcher took an owner's blocks", why);
  }
}
