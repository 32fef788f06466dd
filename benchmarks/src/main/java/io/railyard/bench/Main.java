package io.railyard.bench;

import picocli.CommandLine;

/** What {@code bin/railyard demo} and {@code bench} run. */
@CommandLine.Command(
    name = "railyard",
    subcommands = {Demo.class, Bench.class})
public final class Main {
  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main() {}

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new Main())
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setExecutionExceptionHandler(
                (error, command, parsed) -> {
                  command.getErr().println("railyard: " + error.getMessage());
                  return 1;
                })
            .execute(args));
  }
}
