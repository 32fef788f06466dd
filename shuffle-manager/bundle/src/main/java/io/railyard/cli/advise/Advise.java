package io.railyard.cli.advise;

import io.railyard.cli.common.Conventions;
import io.railyard.cli.eventlog.EventLog;
import io.railyard.cli.eventlog.LogFinder;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** Says from event logs whether Railyard would help, and whether it did. */
@CommandLine.Command(
    name = "advise",
    description = {
      "Reads the event logs of jobs that ran on stock Spark, and says what Railyard would save.",
      "With --compare, sets a stock run and a Railyard run of one job side by side."
    },
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:every log was read",
      "1:some could not be read, and the others are reported",
      "2:a bad option, or no log could be read"
    })
public final class Advise implements Callable<Integer> {
  private record Unread(String log, String why) {}

  private record Ranking(List<Advice> applications, List<Unread> unread) {}

  @CommandLine.Parameters(
      arity = "1..*",
      paramLabel = "EVENTLOG",
      description = "A log, a rolling log's folder, or a folder of many.")
  List<String> paths = new ArrayList<>();

  @CommandLine.Option(
      names = "--compare",
      description = "Takes two logs: the stock run's, then Railyard's.")
  boolean compare;

  @CommandLine.Option(names = "--json", description = "Print JSON.")
  boolean json;

  private final List<Unread> unread = new ArrayList<>();

  @Override
  public Integer call() {
    return compare ? compare() : rank();
  }

  private int rank() {
    LogFinder finder = new LogFinder(this::reportUnreadable);
    List<Advice> all = new ArrayList<>();
    for (String path : paths) {
      for (EventLog log : finder.at(path)) {
        try {
          all.add(Advice.of(new Application(log, stage -> {})));
        } catch (IOException | IllegalArgumentException e) {
          reportUnreadable(log.path().toString(), e);
        }
      }
    }
    if (all.isEmpty() && unread.isEmpty()) {
      throw new IllegalArgumentException("there is no log in " + String.join(", ", paths));
    }
    all.sort(Comparator.comparingLong((Advice each) -> each.verdict().savedMillis()).reversed());
    if (json) {
      Conventions.JSON.toJson(new Ranking(all, unread), System.out);
      System.out.println();
    } else {
      print(all);
    }
    return unread.isEmpty() ? 0 : all.isEmpty() ? Conventions.BAD_INPUT : Conventions.CHECK_FAILED;
  }

  private void reportUnreadable(String log, Exception cause) {
    String why =
        cause instanceof IllegalArgumentException
            ? String.valueOf(cause.getMessage())
            : Futures.describe(cause);
    unread.add(new Unread(log, why));
    System.err.println("railyard: " + PeerText.oneLine(log + ": " + why));
  }

  private static void print(List<Advice> ranked) {
    for (Advice advice : ranked) {
      Formats.print(advice.lines());
      if (ranked.size() > 1) {
        System.out.println();
      }
    }
    if (ranked.size() > 1) {
      List<List<String>> rows = new ArrayList<>();
      rows.add(List.of("To be saved", "Task time", "Gain", "Application"));
      for (Advice advice : ranked) {
        Verdict verdict = advice.verdict();
        rows.add(
            List.of(
                Formats.time(verdict.savedMillis()),
                Formats.time(advice.totals().taskMillis()),
                verdict.gain(),
                advice.name() + " (" + advice.id() + ")"));
      }
      Formats.print(Formats.table(rows));
    }
  }

  private int compare() {
    if (paths.size() != 2) {
      throw new IllegalArgumentException(
          "--compare takes two logs: the stock run's, then Railyard's");
    }
    Comparison comparison = Comparison.of(singleLog(paths.get(0)), singleLog(paths.get(1)));
    if (json) {
      Conventions.JSON.toJson(comparison, System.out);
      System.out.println();
    } else {
      Formats.print(comparison.lines());
    }
    return 0;
  }

  private static EventLog singleLog(String path) {
    List<EventLog> logs =
        new LogFinder(
                (log, cause) -> {
                  throw new IllegalArgumentException(log + ": " + cause.getMessage(), cause);
                })
            .at(path);
    if (logs.size() != 1) {
      throw new IllegalArgumentException(
          "%s holds %d logs, and --compare takes one for each side".formatted(path, logs.size()));
    }
    return logs.get(0);
  }
}
