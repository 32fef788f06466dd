package io.railyard.spark.metrics;

import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;

/**
 * Everything that the tab shows, in a size that does not grow with the cluster. Event logs keep it,
 * so a change to this layout or to {@link ExecutorReport}'s needs a new {@link #VERSION}, and the
 * earlier versions must stay readable.
 *
 * <pre>
 * Base64 of zlib of   report executors:4 n:4 (id:utf used:8 pinned:8 cap:8)... n:4 notice:utf...
 * </pre>
 *
 * @param executors the number of live executors
 * @param notices the driver's notices from start-up
 */
public record Overview(
    ExecutorReport total, int executors, List<Memory> fullest, List<String> notices) {
  public static final int VERSION = 1;

  private static final int FULLEST = 5;
  private static final int MAX_NOTICE = 1000;

  /**
   * The most bytes that {@link #decode} inflates, which is several times the most that is ever
   * written.
   */
  private static final int MAX_BYTES = 4 << 20;

  public record Memory(String executor, long used, long pinned, long cap) {
    public static Memory of(String executor, ExecutorReport report) {
      return new Memory(
          executor,
          report.figure(ExecutorReport.USED),
          report.figure(ExecutorReport.PINNED),
          report.figure(ExecutorReport.CAP));
    }

    private double fullness() {
      return (double) pinned / Math.max(1, cap);
    }
  }

  public static Overview of(DriverReports reports, List<String> notices) {
    Map<String, ExecutorReport> live = reports.live();
    return new Overview(
        reports.total(),
        live.size(),
        live.entrySet().stream()
            .map(entry -> Memory.of(entry.getKey(), entry.getValue()))
            .sorted(
                Comparator.comparingDouble(Memory::fullness)
                    .reversed()
                    .thenComparing(Memory::executor))
            .limit(FULLEST)
            .toList(),
        notices);
  }

  public String encode() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out =
        new DataOutputStream(new BufferedOutputStream(new DeflaterOutputStream(bytes)))) {
      total.write(out);
      out.writeInt(executors);
      out.writeInt(fullest.size());
      for (Memory memory : fullest) {
        out.writeUTF(memory.executor());
        out.writeLong(memory.used());
        out.writeLong(memory.pinned());
        out.writeLong(memory.cap());
      }
      out.writeInt(notices.size());
      for (String notice : notices) {
        out.writeUTF(notice.substring(0, Math.min(notice.length(), MAX_NOTICE)));
      }
    }
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  /** Throws with the cause if the text is of another version, or damaged. */
  public static Overview decode(int version, String text) throws IOException {
    if (version != VERSION) {
      throw new IOException(
          "they are in format %d, and this Railyard reads format %d; give the history server a newer jar"
              .formatted(version, VERSION));
    }
    try (InputStream plain =
        new InflaterInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(text)))) {
      DataInputStream in =
          new DataInputStream(new ByteArrayInputStream(plain.readNBytes(MAX_BYTES)));
      ExecutorReport total = ExecutorReport.read(in);
      int executors = in.readInt();
      List<Memory> fullest = new ArrayList<>();
      for (int left = in.readInt(); left > 0; left--) {
        fullest.add(new Memory(in.readUTF(), in.readLong(), in.readLong(), in.readLong()));
      }
      List<String> notices = new ArrayList<>();
      for (int left = in.readInt(); left > 0; left--) {
        notices.add(in.readUTF());
      }
      return new Overview(total, executors, fullest, notices);
    } catch (IOException | IllegalArgumentException e) {
      throw new IOException("they are damaged: " + e, e);
    }
  }
}
