package io.railyard.spark.metrics;

import io.railyard.transport.Scope;
import io.railyard.transport.Usage;
import java.util.Map;
import java.util.regex.Pattern;

/** Keeps one executor's {@link ExecutorReport}. Thread-safe. */
public final class ReportRecorder {
  private static final Pattern NUMBERED = Pattern.compile("\\d{1,9}");

  private final String executorId;
  private final int ownNumber;
  private final ExecutorReport own = new ExecutorReport();

  public ReportRecorder(String executorId) {
    this.executorId = executorId;
    this.ownNumber = number(executorId);
  }

  /** Returns -1 for an id that has no place in the heat map, such as the driver's. */
  private static int number(String id) {
    return NUMBERED.matcher(id).matches() ? Integer.parseInt(id) : -1;
  }

  /** Adds to the heat map. {@code owner} is an executor's id, or empty if it is not known. */
  void carriedFrom(String owner, long bytes) {
    int theirs = owner.equals(executorId) ? -1 : number(owner);
    if (bytes > 0 && theirs >= 0 && ownNumber >= 0) {
      synchronized (this) {
        own.heat.add(ownNumber, theirs, bytes);
      }
    }
  }

  public synchronized void add(String metric, long amount) {
    own.counts.merge(metric, amount, Long::sum);
  }

  public synchronized void answered(long nanos) {
    own.latencies.add(nanos);
  }

  /** Records that an owner's Railyard port does not answer, although its Spark port does. */
  public void portDropped(String why) {
    fellBack(ExecutorReport.PORT_DROPPED, why);
  }

  public void backupFailed(String why) {
    fellBack(ExecutorReport.BACKUP_FAILED, why);
  }

  public synchronized void fellBack(String what, String why) {
    own.fallbacks.add(what, why);
  }

  /** Returns a copy of the report, with the transport's figures added. */
  public ExecutorReport report(Scope scope, long cap) {
    ExecutorReport report = new ExecutorReport();
    synchronized (this) {
      report.add(own);
    }
    Usage usage = scope.usage();
    report.counts.put(ExecutorReport.FAILOVERS, usage.failovers());
    report.levels.putAll(
        Map.of(
            ExecutorReport.PINNED,
            usage.memoryReserved(),
            ExecutorReport.USED,
            usage.memoryUsed(),
            ExecutorReport.CAP,
            cap,
            ExecutorReport.GPU_USED,
            usage.gpuMemoryUsed(),
            ExecutorReport.CONNECTIONS,
            (long) usage.connections(),
            ExecutorReport.LEASES,
            (long) usage.leases()));
    scope.passedOver().forEach(reason -> report.passedOver.add(reason.what(), reason.why()));
    scope.failovers().forEach(report.fallbacks::add);
    return report;
  }
}
