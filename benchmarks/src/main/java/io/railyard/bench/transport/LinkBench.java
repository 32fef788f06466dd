package io.railyard.bench.transport;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Table;
import io.railyard.testing.ChildJvm;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** Runs inside {@code benchmarks/shaped-link}, which makes the link and names its far side. */
@CommandLine.Command(
    name = "link",
    description = "Measures 1, 2 and 4 connections on a TCP link that limits each flow.")
public final class LinkBench implements Callable<Integer> {
  private static final int READS_PER_CONNECTION = 100;

  @CommandLine.Mixin Rounds rounds = new Rounds(5, 1);

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    List<String> enter = List.of("nsenter", "--net", "--target", given("FAR_PID"));
    double[] rates;
    try (ChildJvm owner = ReadOwner.start(enter, "lanes=tcp", "bind=" + given("FAR_ADDRESS"))) {
      rates =
          rounds.rates(
              "Connections",
              List.of("1:", "2:", "4:"),
              List.of(() -> rate(owner, 1), () -> rate(owner, 2), () -> rate(owner, 4)));
    }
    rounds.announce();
    Table table = new Table("Connections, at " + given("FLOW_RATE") + " each", "Rate", "Ratio");
    for (int i = 0; i < rates.length; i++) {
      table.add("" + (1 << i), Table.rate(rates[i]), Table.ratio(rates[i] / rates[0]));
    }
    table.print();
    return 0;
  }

  private static double rate(ChildJvm owner, int connections) throws IOException {
    try (BenchWorker reader = new BenchWorker("lanes=tcp", "connections=" + connections)) {
      ReadLoop reads = new ReadLoop(reader, owner, 1, 1 << 20, 4);
      var unusedWarmUp = reads.rate(reads.inFlight());
      double rate = reads.rate(READS_PER_CONNECTION * connections);
      reader.checkLane("tcp");
      return rate;
    }
  }

  private static String given(String variable) {
    return requireNonNull(System.getenv(variable), "run this as bin/railyard bench link");
  }
}
