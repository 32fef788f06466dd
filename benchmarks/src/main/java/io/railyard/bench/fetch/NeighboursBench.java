package io.railyard.bench.fetch;

import io.railyard.bench.harness.Measurement;
import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Table;
import io.railyard.testing.ChildJvm;
import io.railyard.testing.Signals;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.network.BlockTransferService;
import picocli.CommandLine;

/** Measures how much paused or slow readers slow down a healthy reader of the same owner. */
@CommandLine.Command(
    name = "neighbours",
    description = "Measures one reader alone, and beside three that are paused or slow.")
public final class NeighboursBench implements Callable<Integer> {
  private static final int NEIGHBOURS = 3;
  private static final List<String> SIDES = List.of("Netty", "tcp");

  @CommandLine.Option(
      names = "--round-time",
      paramLabel = "TIME",
      description = "How long a run starts new reducers. Default: ${DEFAULT-VALUE}.")
  String roundTime = "2s";

  @CommandLine.Mixin Rounds rounds = new Rounds(3, 1);

  private final List<ChildJvm> neighbours = new CopyOnWriteArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    Duration round = ValueType.duration().parse("--round-time", roundTime);
    // A paused process would not see its input end.
    Runtime.getRuntime().addShutdownHook(new Thread(() -> neighbours.forEach(ChildJvm::kill)));
    double[] rates;
    try (ChildJvm owner = FetchOwner.start(List.of(SlowReader.SHUFFLE));
        Resources open = new Resources()) {
      System.err.println("Starting the neighbours");
      for (int i = 0; i < NEIGHBOURS; i++) {
        neighbours.add(
            open.add(new ChildJvm(ChildJvm.withSameOptions(SlowReader.class, owner.line()))));
      }
      BlockTransferService netty =
          open.add(FetchOwner.startSpark()).env().blockManager().blockTransferService();
      List<OwnerAddress> owners = OwnerAddress.parse(owner.line());
      RailyardFetcher tcp = open.add(new RailyardFetcher("tcp", owners));
      rates =
          measureAll(
              List.of(new NettyFetcher(netty, owners), tcp), open.add(new Reducers(1, round)));
      tcp.checkLane();
    }
    Table table =
        new Table(
            "32 KiB blocks",
            "Alone",
            "Beside 3 paused",
            "Share",
            "Beside 3 at " + Table.rate(SlowReader.SLOW_RATE),
            "Share");
    for (int side = 0; side < SIDES.size(); side++) {
      double alone = rates[3 * side];
      double paused = rates[3 * side + 1];
      double slow = rates[3 * side + 2];
      table.add(
          SIDES.get(side),
          Table.rate(alone),
          Table.rate(paused),
          Table.percent(paused / alone),
          Table.rate(slow),
          Table.percent(slow / alone));
    }
    rounds.announce();
    System.out.printf("One owner. Each neighbour is a process with %d tasks.%n", SlowReader.TASKS);
    table.print();
    return 0;
  }

  /** Returns three rates for each side: alone, beside paused readers, and beside slow readers. */
  private double[] measureAll(List<Fetcher> fetchers, Reducers reducers)
      throws IOException, InterruptedException {
    List<String> names = new ArrayList<>();
    List<Rounds.Run<Double>> runs = new ArrayList<>();
    for (int i = 0; i < SIDES.size(); i++) {
      String side = SIDES.get(i);
      Rounds.Run<Double> alone = reducers.contestant(List.of(fetchers.get(i)), SlowReader.SHUFFLE);
      names.addAll(List.of(side + " alone", side + " beside paused", side + " beside slow"));
      runs.addAll(List.of(alone, () -> besidePaused(side, alone), () -> besideSlow(side, alone)));
    }
    return rounds.rates("Neighbours", names, runs);
  }

  private double besidePaused(String side, Rounds.Run<Double> healthy)
      throws IOException, InterruptedException {
    require(side);
    double rate;
    try {
      signal("STOP");
      rate = healthy.measure();
    } finally {
      signal("CONT");
    }
    // An owner may give up on a reader that was paused for long.
    failures(SlowReader.REST).forEach(why -> System.err.println("After its pause: " + why));
    settle();
    return rate;
  }

  private double besideSlow(String side, Rounds.Run<Double> healthy)
      throws IOException, InterruptedException {
    require(side);
    double rate = healthy.measure();
    require(SlowReader.REST);
    settle();
    return rate;
  }

  /** Waits for the neighbours to go idle, so that their JIT compilers do not slow the next run. */
  private void settle() throws InterruptedException {
    Measurement.awaitQuiet(
        () -> neighbours.stream().map(ChildJvm::cpuTime).reduce(Duration.ZERO, Duration::plus));
  }

  private void require(String command) throws IOException {
    List<String> failures = failures(command);
    if (!failures.isEmpty()) {
      throw new IOException("a neighbour could not fetch: " + failures.get(0));
    }
  }

  private List<String> failures(String command) throws IOException {
    for (ChildJvm neighbour : neighbours) {
      neighbour.tell(command);
    }
    List<String> answers = new ArrayList<>();
    for (ChildJvm neighbour : neighbours) {
      answers.add(neighbour.answer());
    }
    answers.removeIf(SlowReader.DONE::equals);
    return answers;
  }

  private void signal(String name) throws IOException, InterruptedException {
    Signals.send(name, neighbours.stream().mapToLong(ChildJvm::pid).toArray());
  }
}
