package io.railyard.bench.transport;

import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Table;
import io.railyard.testing.ChildJvm;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** Large reads between two processes of this host, by Railyard and by perftest, taking turns. */
@CommandLine.Command(
    name = "verbs",
    description = "Measures large RDMA reads beside perftest's ib_read_bw.")
public final class VerbsBench implements Callable<Integer> {
  private static final int SIZE = 4 << 20;
  private static final int CONNECTIONS = 2;
  private static final int IN_FLIGHT = 4;

  @CommandLine.Option(
      names = "--reader",
      required = true,
      paramLabel = "DEVICE",
      description = "The reading side's device.")
  String reader = "";

  @CommandLine.Option(
      names = "--owner",
      required = true,
      paramLabel = "DEVICE",
      description = "The serving side's device.")
  String owner = "";

  @CommandLine.Option(
      names = "--gid-index",
      required = true,
      description = "The GID index, for both sides and both programs.")
  int gidIndex;

  @CommandLine.Option(names = "--reads", description = "Reads of 4 MiB in each run. Default: 2000.")
  int reads = 2000;

  @CommandLine.Mixin Rounds rounds = new Rounds(5, 1);

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    if (reads < 5 * CONNECTIONS) {
      throw new IllegalArgumentException("--reads must be at least " + 5 * CONNECTIONS);
    }
    double[] rates;
    try (ChildJvm server = ReadOwner.start(List.of(), settings(owner));
        BenchWorker worker = new BenchWorker(settings(reader))) {
      ReadLoop ours = new ReadLoop(worker, server, 1, SIZE, IN_FLIGHT);
      rates =
          rounds.rates(
              "4 MiB",
              List.of("ib_read_bw", "Railyard"),
              List.of(this::perftest, () -> ours.rate(reads)));
      worker.checkLane("verbs");
    }
    rounds.announce();
    Table table = new Table("ib_read_bw", "Railyard", "Ratio");
    table.add(Table.rate(rates[0]), Table.rate(rates[1]), Table.ratio(rates[1] / rates[0]));
    table.print();
    return 0;
  }

  private String[] settings(String device) {
    return new String[] {"lanes=verbs", "verbs.devices=" + device, "verbs.gid.index=" + gidIndex};
  }

  private double perftest() throws IOException, InterruptedException {
    String mebibytes = Perftest.run(port -> ibReadBw(owner, port), port -> ibReadBw(reader, port));
    return Double.parseDouble(mebibytes) * (1 << 20);
  }

  private ProcessBuilder ibReadBw(String device, int port) {
    return new ProcessBuilder(
        "ib_read_bw",
        "--ib-dev=" + device,
        "--gid-index=" + gidIndex,
        "--port=" + port,
        "--size=" + SIZE,
        "--qp=" + CONNECTIONS,
        "--iters=" + reads / CONNECTIONS,
        "--CPU-freq",
        "--output=bandwidth");
  }
}
