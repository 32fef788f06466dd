package io.railyard.bench.jobs;

import io.railyard.rig.differential.Differential;
import io.railyard.rig.differential.RandomFaults;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine;

/** Runs random jobs in search of one that Railyard gets wrong. */
@CommandLine.Command(
    name = "differential",
    description =
        "Runs random jobs on stock Spark and on Railyard, until they differ or something leaks.")
public final class DifferentialBench implements Callable<Integer> {
  @CommandLine.Option(names = "--minutes", description = "Default: ${DEFAULT-VALUE}.")
  double minutes = 30;

  @CommandLine.Option(
      names = "--seed",
      description = "Of the first context or case; each further one adds 1. Default: at random.")
  long seed = ThreadLocalRandom.current().nextInt(1_000_000_000);

  @CommandLine.Option(
      names = "--faults",
      description = "Runs jobs with a backup while executors die or pause and the store fails.")
  boolean faults;

  @Override
  public Integer call() throws IOException {
    if (!(minutes > 0)) {
      throw new IllegalArgumentException("--minutes must be more than 0");
    }
    Duration time = Duration.ofSeconds((long) (60 * minutes));
    if (faults) {
      RandomFaults.Tally tally = RandomFaults.run(seed, time, System.err::println);
      System.out.printf(
          "%d cases from seed %d passed. %d read from the backup, and %d had a failed stage"
              + " attempt.%nFaults: %s%n",
          tally.cases(), seed, tally.readFromBackup(), tally.withAFailedAttempt(), tally.faults());
      return 0;
    }
    Differential.Tally tally = Differential.run(seed, time, System.err::println);
    System.out.printf(
        "%d jobs in %d contexts from seed %d agree, and read %d records. %d plans had our sort."
            + " Stock Spark failed %d more.%nBytes by lane: %s%n",
        tally.jobs(),
        tally.contexts(),
        seed,
        tally.records(),
        tally.ourSorts(),
        tally.failedOnStock(),
        tally.bytesByLane());
    return 0;
  }
}
