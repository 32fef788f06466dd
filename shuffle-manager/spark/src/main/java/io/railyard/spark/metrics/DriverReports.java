package io.railyard.spark.metrics;

import io.railyard.shuffle.conf.LiveSettings;
import io.railyard.spark.peers.DriverDirectory;
import io.railyard.transport.util.LruCache;
import io.railyard.transport.util.ReasonCounts;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The driver's latest report of each executor. Thread-safe.
 *
 * <pre>
 * REPORT  executor:utf report  -&gt;  (name:utf value:utf serial:8)...
 * </pre>
 */
public final class DriverReports {
  /**
   * The kind of this request. It must differ from the kinds of {@link DriverDirectory}, which
   * shares the endpoint.
   */
  public static final byte REPORT = 3;

  private static final Logger LOG = LoggerFactory.getLogger(DriverReports.class);

  private final LiveSettings settings;
  private final Map<String, ExecutorReport> live = new HashMap<>();

  /** The counts of executors that have left, and the driver's own fallbacks. */
  private final ExecutorReport departedTotal = new ExecutorReport();

  private final LruCache<String, Boolean> gone = new LruCache<>(DriverDirectory.MAX_DEPARTURES);
  private boolean warnedOfPort;
  private boolean warnedOfBackup;

  public DriverReports(LiveSettings settings) {
    this.settings = settings;
  }

  /** Sends an executor's report, and returns the settings that have been changed on the driver. */
  public static List<LiveSettings.Change> send(
      UnaryOperator<byte[]> driver, String executorId, ExecutorReport report) throws IOException {
    ByteArrayOutputStream request = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(request);
    out.writeByte(REPORT);
    out.writeUTF(executorId);
    report.write(out);
    DataInputStream in =
        new DataInputStream(new ByteArrayInputStream(driver.apply(request.toByteArray())));
    List<LiveSettings.Change> changes = new ArrayList<>();
    while (in.available() > 0) {
      changes.add(new LiveSettings.Change(in.readUTF(), in.readUTF(), in.readLong()));
    }
    return changes;
  }

  public byte[] answer(byte[] request) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(request, 1, request.length));
    keep(in.readUTF(), ExecutorReport.read(in));
    ByteArrayOutputStream reply = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(reply);
    for (LiveSettings.Change change : settings.changes()) {
      out.writeUTF(change.name());
      out.writeUTF(change.text());
      out.writeLong(change.serial());
    }
    return reply.toByteArray();
  }

  private synchronized void keep(String executorId, ExecutorReport report) {
    if (!gone.contains(executorId)) {
      live.put(executorId, report);
    }
    for (ReasonCounts.Reason reason : report.fallbacks.list()) {
      if (!warnedOfBackup && reason.what().equals(ExecutorReport.BACKUP_FAILED)) {
        warnedOfBackup = true;
        LOG.warn(
            "{}, and is computed again if lost. Executor {} reports: {}",
            reason.what(),
            executorId,
            reason.why());
      }
      if (!warnedOfPort && reason.what().equals(ExecutorReport.PORT_DROPPED)) {
        warnedOfPort = true;
        LOG.warn(
            "{}, so those blocks come from Spark's own fetcher, or the backup. Set"
                + " spark.shuffle.railyard.port to a range that the firewall lets through between"
                + " executors. Executor {} reports: {}",
            reason.what(),
            executorId,
            reason.why());
      }
    }
  }

  /**
   * Keeps a departed executor's counts in the total. Its later reports are ignored, because they
   * would be counted twice.
   */
  public synchronized void leave(String executorId) {
    ExecutorReport last = live.remove(executorId);
    if (last != null) {
      departedTotal.add(last).levels.clear();
    }
    gone.put(executorId, true);
  }

  /** Counts a fallback that the driver decided on. */
  public synchronized void fellBack(String what, String why) {
    departedTotal.fallbacks.add(what, why);
  }

  /** Returns the reports by executor id. The caller must not change them. */
  public synchronized Map<String, ExecutorReport> live() {
    return Map.copyOf(live);
  }

  public ExecutorReport total() {
    ExecutorReport total = new ExecutorReport();
    Map<String, ExecutorReport> each;
    synchronized (this) {
      total.add(departedTotal);
      each = live();
    }
    each.values().forEach(total::add);
    return total;
  }
}
