package io.railyard.cli.report;

import com.google.gson.JsonParseException;
import io.railyard.cli.common.Conf;
import io.railyard.cli.common.ConfLines;
import io.railyard.cli.common.Conventions;
import io.railyard.cli.common.Jar;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The part of {@code doctor}'s JSON that is safe to share. Keys that have no field here are
 * dropped.
 *
 * @param failure why {@code doctor} could not run, or null if it ran
 */
record DoctorResults(
    List<Check> checks,
    @Nullable Limits host,
    @Nullable Spark spark,
    List<String> warnings,
    List<String> problems,
    @Nullable String failure) {

  record Check(String name, boolean usable, @Nullable String cause, @Nullable String remedy) {
    Check cleaned(Redactor redactor) {
      return new Check(
          name,
          usable,
          cause == null ? null : redactor.clean(cause),
          remedy == null ? null : redactor.clean(remedy));
    }
  }

  record Limits(String memlock, String ptraceScope) {}

  record Spark(String version) {}

  /** Runs {@code doctor} in a process of its own, with the options that gave {@code conf}. */
  static DoctorResults gather(List<String> options, Conf conf, Duration timeout, Redactor redactor)
      throws InterruptedException, URISyntaxException {
    List<String> command =
        new ArrayList<>(
            List.of(Jar.java().toString(), "-jar", Jar.path().toString(), "doctor", "--json"));
    command.addAll(options);
    try {
      ProcessResult doctor = ProcessResult.run(command, timeout.multipliedBy(2).plusMinutes(2));
      // The JVM itself may print before the command does.
      String json =
          doctor.out().lines().dropWhile(line -> !line.equals("{")).collect(Collectors.joining());
      if (doctor.exit() > Conventions.CHECK_FAILED || json.isEmpty()) {
        // Quote only doctor's own error line. The JVM's lines may repeat private options.
        throw new IOException(
            "it ended with code %s. %s"
                .formatted(
                    doctor.exit(),
                    doctor
                        .err()
                        .lines()
                        .filter(line -> line.startsWith("railyard: "))
                        .findFirst()
                        .orElse("Run it alone to see why")));
      }
      return Conventions.JSON.fromJson(json, DoctorResults.class).cleaned(conf, redactor);
    } catch (IOException | JsonParseException e) {
      String why = redactor.clean(Futures.describe(e));
      return new DoctorResults(List.of(), null, null, List.of(), List.of(), why);
    }
  }

  /** Warnings about the configuration quote it, so they are only counted. */
  private DoctorResults cleaned(Conf conf, Redactor redactor) {
    List<String> kept = new ArrayList<>(warnings);
    kept.removeAll(conf.warnings());
    kept.removeAll(ConfLines.conflicts(conf.entries()));
    int dropped = warnings.size() - kept.size();
    kept.replaceAll(redactor::clean);
    if (dropped > 0) {
      kept.add("left out, since they quote the configuration: " + dropped + ". Run doctor to see");
    }
    return new DoctorResults(
        checks.stream().map(check -> check.cleaned(redactor)).toList(),
        host,
        spark,
        kept,
        problems.stream().map(redactor::clean).toList(),
        null);
  }

  /** Why a lane, {@code gpu} or {@code gpudirect} is not usable. */
  String cause(String name) {
    return checks.stream()
        .filter(check -> check.name().equals(name) && check.cause() != null)
        .map(check -> String.valueOf(check.cause()))
        .findAny()
        .orElse("doctor does not say why");
  }
}
