package io.railyard.cli.report;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;

/**
 * The contents of a report. It is also the command's JSON.
 *
 * @param result passed, failed, or unfinished if the command ended before its last row
 * @param oneHost whether the command ran both sides on its own host
 * @param millisPerFigure how long each rate and latency was measured for
 * @param hosts A wrote the report, and B served
 */
record ReportData(
    int format,
    String written,
    String result,
    boolean oneHost,
    long millisPerFigure,
    Map<String, HostInfo> hosts,
    List<Row> rows) {
  /**
   * Raise it when a field is removed or changes its meaning, or when the {@link ControlProtocol}
   * changes.
   */
  static final int FORMAT = 1;

  static final String PASSED = "passed";

  static ReportData of(
      boolean finished, boolean oneHost, long millis, Map<String, HostInfo> hosts, List<Row> rows) {
    boolean passed =
        rows.stream().anyMatch(row -> row.result() == Row.Result.PASSED)
            && rows.stream().noneMatch(row -> row.result() == Row.Result.FAILED);
    return new ReportData(
        FORMAT,
        Instant.now().truncatedTo(ChronoUnit.SECONDS).toString(),
        finished ? passed ? PASSED : "failed" : "unfinished",
        oneHost,
        millis,
        hosts,
        rows);
  }

  List<Row> rows(Row.Result wanted) {
    return rows.stream().filter(row -> row.result() == wanted).toList();
  }
}
