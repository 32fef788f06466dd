package io.railyard.cli.report;

import io.railyard.transport.param.ValueType;
import io.railyard.transport.util.PeerText;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Formats a report as text. */
final class ReportFormatter {
  private static final String KEY_COLUMNS = "%-6s %-8s %-10s %-15s %-15s ";
  private static final String FIGURE_COLUMNS = "%9s %14s %12s %12s  %s";

  static final String HEADING =
      (KEY_COLUMNS + FIGURE_COLUMNS)
          .formatted(
              "Reader",
              "Lane",
              "Rail",
              "From",
              "Into",
              "Verified",
              "Rate",
              "Median",
              "99th",
              "Carried by");

  private ReportFormatter() {}

  static String of(ReportData data) {
    List<String> lines = new ArrayList<>();
    lines.add("Railyard report, format %s, %s".formatted(data.format(), data.written()));
    lines.add(verdict(data));
    if (data.oneHost()) {
      lines.add("A and B are two processes on one host.");
    }
    data.hosts().forEach((name, host) -> describe(name, host, lines));
    table("Failed", data.rows(Row.Result.FAILED), lines);
    List<Row> passed = data.rows(Row.Result.PASSED);
    table("Passed", passed, lines);
    passed.stream()
        .flatMap(row -> Stream.ofNullable(row.measured()))
        .map(measured -> ValueType.formatSize(measured.readBytes()))
        .distinct()
        .reduce((some, more) -> some + " or " + more)
        .ifPresent(
            size ->
                lines.add(
                    "Rates are of %s reads, up to 8 at once, and latencies of one %s read, over %s ms."
                        .formatted(
                            size,
                            ValueType.formatSize(ReadChecker.LATENCY_SIZE),
                            data.millisPerFigure())));
    table("Not run", data.rows(Row.Result.NOT_RUN), lines);
    return lines.stream().map(PeerText::oneLine).collect(Collectors.joining("\n", "", "\n"));
  }

  static String verdict(ReportData data) {
    return "Result: %s. Rows: %s passed, %s failed, %s not run."
        .formatted(
            data.result(),
            data.rows(Row.Result.PASSED).size(),
            data.rows(Row.Result.FAILED).size(),
            data.rows(Row.Result.NOT_RUN).size());
  }

  static String line(Row row) {
    Row.Measured measured = row.measured();
    String why =
        row.why() == null
            ? ""
            : (row.result() == Row.Result.FAILED ? "FAILED: " : "not run: ") + row.why();
    if (measured == null) {
      return KEY_COLUMNS.formatted(row.reader(), row.lane(), row.rail(), row.source(), row.target())
          + why;
    }
    Double memcpy = measured.memcpyMegabytesPerSecond();
    return (KEY_COLUMNS + FIGURE_COLUMNS + "%s  %s")
        .formatted(
            row.reader(),
            row.lane(),
            row.rail(),
            row.source() + " " + measured.sourceWay(),
            row.target() + " " + measured.targetWay(),
            figure(measured.verifiedBytes() / 1e6, "MB"),
            figure(measured.megabytesPerSecond(), "MB/s"),
            figure(measured.medianMicros(), "us"),
            figure(measured.p99Micros(), "us"),
            String.join(", ", measured.bytesByRail().keySet()),
            memcpy == null ? "" : "  (memcpy: " + figure(memcpy, "MB/s") + ")",
            why)
        .stripTrailing();
  }

  private static String figure(double value, String unit) {
    return String.format(Locale.ROOT, "%,.1f %s", value, unit);
  }

  private static void table(String title, List<Row> rows, List<String> lines) {
    if (!rows.isEmpty()) {
      boolean figures = rows.stream().anyMatch(row -> row.measured() != null);
      lines.addAll(
          List.of(
              "",
              title,
              figures
                  ? HEADING
                  : KEY_COLUMNS.formatted("Reader", "Lane", "Rail", "From", "Into") + "Why"));
      rows.forEach(row -> lines.add(line(row)));
    }
  }

  private static void describe(String name, HostInfo host, List<String> lines) {
    DoctorResults doctor = host.doctor();
    lines.addAll(List.of("", "Host " + name));
    lines.add(property("Railyard", host.railyard() + ", jar " + host.jar()));
    lines.add(property("Java", host.java()));
    lines.add(property("Kernel", host.kernel()));
    lines.add(property("Processors", host.processors() + ", " + host.architecture()));
    lines.add(property("Spark", doctor.spark() == null ? "not found" : doctor.spark().version()));
    lines.add(property("GPU", host.gpu() == null ? "none" : host.gpu()));
    if (host.rdmaPorts().isEmpty()) {
      lines.add(property("RDMA port", "none"));
    }
    host.rdmaPorts().forEach(port -> lines.add(property("RDMA port", describe(port))));
    if (doctor.host() != null) {
      lines.add(property("memlock", doctor.host().memlock()));
      lines.add(property("ptrace", "scope " + doctor.host().ptraceScope()));
    }
    if (host.settings().isEmpty()) {
      lines.add(property("Setting", "all at their defaults"));
    }
    host.settings().forEach((key, value) -> lines.add(property("Setting", key + " = " + value)));
    lines.add("  doctor:");
    for (DoctorResults.Check check : doctor.checks()) {
      lines.add(property(check.name(), check.usable() ? "usable" : "not usable: " + check.cause()));
      if (check.remedy() != null) {
        lines.add(property("", check.remedy()));
      }
    }
    doctor.warnings().forEach(warning -> lines.add(property("Warning", warning)));
    doctor.problems().forEach(problem -> lines.add(property("Problem", problem)));
    if (doctor.failure() != null) {
      lines.add(property("Problem", doctor.failure()));
    }
  }

  private static String describe(RdmaPort port) {
    return "%s %s, %s, %s, MTU %s (interface %s), model %s, driver %s, firmware %s"
        .formatted(
            port.name(),
            port.state(),
            port.linkLayer(),
            port.rate(),
            port.mtu(),
            port.interfaceMtu(),
            port.model(),
            port.driver(),
            port.firmware());
  }

  private static String property(String name, String value) {
    return "  %-11s %s".formatted(name, value);
  }
}
