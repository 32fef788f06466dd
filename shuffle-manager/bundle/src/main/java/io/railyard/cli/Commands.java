package io.railyard.cli;

import io.railyard.cli.advise.Advise;
import io.railyard.cli.common.Conventions;
import io.railyard.cli.common.Jar;
import io.railyard.cli.doctor.Doctor;
import io.railyard.cli.perf.Perf;
import io.railyard.cli.report.Report;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import java.util.Map;
import picocli.CommandLine;

/**
 * The top-level command. It lists the subcommands, and turns their exceptions into messages and
 * exit codes.
 */
@CommandLine.Command(
    name = "railyard",
    description = "Shows what Railyard does on this host, and why.",
    subcommands = {Info.class, Doctor.class, Perf.class, Report.class, Advise.class},
    mixinStandardHelpOptions = true,
    versionProvider = Commands.class,
    scope = CommandLine.ScopeType.INHERIT)
final class Commands implements CommandLine.IVersionProvider {
  static int run(String[] args) {
    // Hide warnings, because the commands print their own explanation of why a lane is off.
    Map.of("defaultLogLevel", "error", "showThreadName", "false", "showLogName", "false")
        .forEach(
            (name, value) ->
                System.getProperties().putIfAbsent("org.slf4j.simpleLogger." + name, value));
    return new CommandLine(new Commands())
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler(
            (error, command, parsed) -> {
              boolean input = error instanceof IllegalArgumentException;
              command
                  .getErr()
                  .println(
                      "railyard: "
                          + PeerText.oneLine(
                              input
                                  ? String.valueOf(error.getMessage())
                                  : Futures.describe(error)));
              return input ? Conventions.BAD_INPUT : Conventions.FAILED;
            })
        .execute(args);
  }

  @Override
  public String[] getVersion() {
    return new String[] {"Railyard " + Jar.version()};
  }
}
