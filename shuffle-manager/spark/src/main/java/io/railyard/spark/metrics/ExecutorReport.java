package io.railyard.spark.metrics;

import io.railyard.transport.util.ReasonCounts;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * One executor's figures since it started, or the sum for several executors. A report's size is
 * bounded. Each report replaces the previous one completely, so losing a report loses no data. Not
 * thread-safe.
 *
 * <pre>
 * report   counts levels latencies heat passedOver fallbacks
 * figures  n:4 (name:utf value:8)...
 * reasons  n:4 (what:utf why:utf count:8)...
 * </pre>
 */
public final class ExecutorReport {
  public static final String BYTES = "bytes.";
  static final String FALLBACKS = "fallbacks.";
  static final String FAILOVERS = "failovers";
  public static final String PINNED = "memory.pinned";
  public static final String USED = "memory.used";
  public static final String CAP = "memory.cap";
  static final String GPU_USED = "memory.gpu.used";
  static final String CONNECTIONS = "connections";
  static final String LEASES = "leases";

  /**
   * For shuffles that may use columns: the uncompressed bytes of their rows. {@link
   * #AFTER_ENCODING} is the bytes of their blocks as written.
   */
  public static final String BEFORE_ENCODING = "encoding.before";

  public static final String AFTER_ENCODING = "encoding.after";

  /** About how many more bytes stock Spark's blocks would have had. */
  public static final String SAVED_BY_ENCODING = "encoding.saved";

  static final List<String> ENCODING = List.of(BEFORE_ENCODING, AFTER_ENCODING, SAVED_BY_ENCODING);

  /** The number of map outputs that were backed up. {@link #NOT_BACKED_UP} counts the others. */
  public static final String BACKED_UP = "backup.outputs";

  public static final String NOT_BACKED_UP = "backup.missed";

  static final List<String> BACKUP = List.of(BACKED_UP, NOT_BACKED_UP);

  /**
   * The bytes of the merged files that were completed. {@link #MERGE_SERVED} were read from them.
   */
  public static final String MERGE_WRITTEN = "merge.written";

  public static final String MERGE_SERVED = "merge.served";
  static final List<String> MERGE = List.of(MERGE_WRITTEN, MERGE_SERVED);
  static final String BACKUP_FAILED = "A map output was not backed up";

  static final String PORT_DROPPED = "Railyard's port does not answer, though Spark's does";

  /** Figures that only grow, by metric name. */
  public final Map<String, Long> counts = new TreeMap<>();

  /**
   * Current values, such as memory in use, by metric name. They leave the total when their executor
   * does.
   */
  public final Map<String, Long> levels = new TreeMap<>();

  public final Latencies latencies = new Latencies();
  public final HeatMap heat = new HeatMap();

  /** The reasons why lanes were not used, each with the number of executors that reported it. */
  public final ReasonCounts passedOver = new ReasonCounts();

  public final ReasonCounts fallbacks = new ReasonCounts();

  /** Adds another report to this report, and returns this report. */
  ExecutorReport add(ExecutorReport other) {
    other.counts.forEach((name, value) -> counts.merge(name, value, Long::sum));
    other.levels.forEach((name, value) -> levels.merge(name, value, Long::sum));
    latencies.add(other.latencies);
    heat.add(other.heat);
    other.passedOver.list().forEach(passedOver::add);
    other.fallbacks.list().forEach(fallbacks::add);
    return this;
  }

  public long figure(String name) {
    return counts.getOrDefault(name, levels.getOrDefault(name, 0L));
  }

  void write(DataOutput out) throws IOException {
    for (Map<String, Long> figures : List.of(counts, levels)) {
      out.writeInt(figures.size());
      for (Map.Entry<String, Long> figure : figures.entrySet()) {
        out.writeUTF(figure.getKey());
        out.writeLong(figure.getValue());
      }
    }
    latencies.write(out);
    heat.write(out);
    for (List<ReasonCounts.Reason> reasons : List.of(passedOver.list(), fallbacks.list())) {
      out.writeInt(reasons.size());
      for (ReasonCounts.Reason reason : reasons) {
        out.writeUTF(reason.what());
        out.writeUTF(reason.why());
        out.writeLong(reason.count());
      }
    }
  }

  static ExecutorReport read(DataInput in) throws IOException {
    ExecutorReport report = new ExecutorReport();
    for (Map<String, Long> figures : List.of(report.counts, report.levels)) {
      for (int left = in.readInt(); left > 0; left--) {
        figures.put(in.readUTF(), in.readLong());
      }
    }
    report.latencies.read(in);
    report.heat.read(in);
    for (ReasonCounts reasons : List.of(report.passedOver, report.fallbacks)) {
      for (int left = in.readInt(); left > 0; left--) {
        reasons.add(new ReasonCounts.Reason(in.readUTF(), in.readUTF(), in.readLong()));
      }
    }
    return report;
  }
}
