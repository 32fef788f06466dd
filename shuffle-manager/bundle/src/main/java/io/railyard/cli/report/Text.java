package io.railyard.cli.report;

import io.railyard.transport.param.ValueType;
import io.railyard.transport.util.PeerText;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Lays a report out for people. */
final class Text {
  private static final String PLACE = "%-6s %-8s %-10s %-15s %-15s ";
  private static final String FIGURES = "%9s %14s %12s %12s  %s";

  static final String HEADING =
      (PLACE + FIGURES)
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

  private Text() {}

  static String of(Evidence evidence) {
    List<String> lines = new ArrayList<>();
    lines.add("Railyard report, format %s, %s".formatted(evidence.format(), evidence.written()));
    lines.add(verdict(evidence));
    if (evidence.oneHost()) {
      lines.add("A and B are two processes on one host.");
    }
    evidence.hosts().forEach((name, host) -> describe(name, host, lines));
    table("Failed", evidence.rows(Row.Result.FAILED), lines);
    List<Row> passed = evidence.rows(Row.Result.PASSED);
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
                            ValueType.formatSize(Side.LATENCY_SIZE),
                            evidence.millisPerFigure())));
    table("Not run", evidence.rows(Row.Result.NOT_RUN), lines);
    return lines.stream().map(PeerText::oneLine).collect(Collectors.joining("\n", "", "\n"));
  }

  static String verdict(Evidence evidence) {
    return "Result: %s. Rows: %s passed, %s failed, %s not run."
        .formatted(
            evidence.result(),
            evidence.rows(Row.Result.PASSED).size(),
            evidence.rows(Row.Result.FAILED).size(),
            evidence.rows(Row.Result.NOT_RUN).size());
  }

  static String line(Row row) {
    Row.Measured measured = row.measured();
    String why =
        row.why() == null
            ? ""
            : (row.result() == Row.Result.FAILED ? "FAILED: " : "not run: ") + row.why();
    if (measured == null) {
      return PLACE.formatted(row.reader(), row.lane(), row.rail(), row.source(), row.target())
          + why;
    }
    Double memcpy = measured.memcpyMegabytesPerSecond();
    return (PLACE + FIGURES + "%s  %s")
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
                  : PLACE.formatted("Reader", "Lane", "Rail", "From", "Into") + "Why"));
      rows.forEach(row -> lines.add(line(row)));
    }
  }

  private static void describe(String name, Host host, List<String> lines) {
    Findings doctor = host.doctor();
    lines.addAll(List.of("", "Host " + name));
    lines.add(fact("Railyard", host.railyard() + ", jar " + host.jar()));
    lines.add(fact("Java", host.java()));
    lines.add(fact("Kernel", host.kernel()));
    lines.add(fact("Processors", host.processors() + ", " + host.architecture()));
    lines.add(fact("Spark", doctor.spark() == null ? "not found" : doctor.spark().version()));
    lines.add(fact("GPU", host.gpu() == null ? "none" : host.gpu()));
    if (host.rdmaPorts().isEmpty()) {
      lines.add(fact("RDMA port", "none"));
    }
    host.rdmaPorts().forEach(port -> lines.add(fact("RDMA port", describe(port))));
    if (doctor.host() != null) {
      lines.add(fact("memlock", doctor.host().memlock()));
      lines.add(fact("ptrace", "scope " + doctor.host().ptraceScope()));
    }
    if (host.settings().isEmpty()) {
      lines.add(fact("Setting", "all at their defaults"));
    }
    host.settings().forEach((key, value) -> lines.add(fact("Setting", key + " = " + value)));
    lines.add("  doctor:");
    for (Findings.Check check : doctor.checks()) {
      lines.add(fact(check.name(), check.usable() ? "usable" : "not usable: " + check.cause()));
      if (check.remedy() != null) {
        lines.add(fact("", check.remedy()));
      }
    }
    doctor.warnings().forEach(warning -> lines.add(fact("Warning", warning)));
    doctor.problems().forEach(problem -> lines.add(fact("Problem", problem)));
    if (doctor.failure() != null) {
      lines.add(fact("Problem", doctor.failure()));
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

  private static String fact(String name, String value) {
    return "  %-11s %s".formatted(name, value);
  }
}
