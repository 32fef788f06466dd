package io.railyard.cli.doctor;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code doctor} found. It is also the command's JSON.
 *
 * @param gpu the GPU that was tried, if one opened
 * @param problems why the exit code is not 0
 */
record Diagnosis(
    List<Check> checks,
    HostFacts host,
    @Nullable String gpu,
    @Nullable Spark spark,
    List<String> conf,
    List<String> warnings,
    List<String> problems,
    String verdict) {
  /**
   * A lane, or a feature of the GPU. The cause and the remedy are null if it is usable.
   *
   * @param optional whether it is normal for this host to lack it
   */
  record Check(
      String name,
      boolean usable,
      boolean optional,
      @Nullable String cause,
      @Nullable String remedy) {
    static Check of(String name, @Nullable String cause, boolean optional) {
      return new Check(
          name, cause == null, optional, cause, cause == null ? null : Remedies.of(name, cause));
    }

    /** Rewords a library loader's message, which would make a normal absence look like an error. */
    private String shortCause() {
      return String.valueOf(cause)
          .replaceFirst(
              "cannot load the NVIDIA driver.*libcuda.so.1: cannot open[^;]*",
              "there is no NVIDIA driver")
          .replaceFirst("cannot load (\\S+): .*No such file or directory", "there is no $1");
    }
  }

  record Spark(String home, String version) {}

  List<String> lines() {
    List<String> lines = new ArrayList<>();
    for (Check check : checks) {
      if (check.usable()) {
        lines.add("%-10s usable".formatted(check.name()));
      } else if (!check.optional()) {
        lines.add("%-10s not usable: %s".formatted(check.name(), check.cause()));
        lines.add("%-10s %s".formatted("", check.remedy()));
      }
    }
    List<Check> absent =
        checks.stream().filter(check -> !check.usable() && check.optional()).toList();
    if (!absent.isEmpty()) {
      lines.add("");
      lines.add(
          "This host does without these, which is normal. --require NAME says how to get one.");
      absent.forEach(check -> lines.add("%-10s %s".formatted(check.name(), check.shortCause())));
    }
    lines.add("");
    lines.add(
        "RDMA ports: %s. memlock: %s. ptrace scope: %s."
            .formatted(
                host.rdmaPorts().isEmpty() ? "none" : String.join(", ", host.rdmaPorts()),
                host.memlock(),
                host.ptraceScope()));
    if (gpu != null) {
      lines.add("Tried " + gpu + ".");
    }
    lines.add("");
    if (!conf.isEmpty()) {
      lines.add(
          spark == null
              ? "No Spark was found; name one with --spark-home. With the jar at this path on every"
                  + " host:"
              : "For Spark %s in %s, with the jar at this path on every host:"
                  .formatted(spark.version(), spark.home()));
      conf.forEach(line -> lines.add("  " + line));
    }
    warnings.forEach(warning -> lines.add("Warning: " + warning));
    problems.forEach(problem -> lines.add("Problem: " + problem));
    lines.add("");
    lines.add("Verdict: " + verdict);
    return lines;
  }
}
