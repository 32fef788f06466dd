package io.railyard.bench.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.harness.LinkRate;
import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Table;
import io.railyard.testing.ChildJvm;
import io.railyard.testing.Proxy;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.BlockTransferService;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/**
 * Times reducers that fetch from owners in another process, with Spark's block transfer service and
 * with Railyard's fetcher.
 */
@CommandLine.Command(
    name = "fetch",
    description = "Measures block fetches beside Spark's Netty block transfer.")
public final class FetchBench implements Callable<Integer> {
  private static final List<String> NAMES = List.of("Netty", "tcp", "shm");

  /** With {@code --short}, a row whose reducer fetches more than this runs once. */
  private static final long LONG_REDUCER = 1L << 30;

  /** The readers of each side at one round-trip time, in the order of {@link #NAMES}. */
  private record Network(Duration roundTrip, @Nullable Proxy proxy, List<List<Fetcher>> sides) {}

  private record Row(
      ShuffleLayout shuffle, Network network, List<Rounds.Run<Double>> contestants) {}

  @CommandLine.Option(
      names = "--sizes",
      split = ",",
      paramLabel = "SIZE",
      description = "Block sizes, in whole KiB from 1k to 64m. Default: ${DEFAULT-VALUE}.",
      defaultValue = "1k,4k,16k,64k,256k,1m,8m,64m")
  List<String> sizes = List.of();

  @CommandLine.Option(
      names = "--owners",
      split = ",",
      paramLabel = "COUNT",
      description = "How many owners share the maps, from 1 to 256. Default: ${DEFAULT-VALUE}.",
      defaultValue = "1")
  List<String> owners = List.of();

  @CommandLine.Option(
      names = "--readers",
      paramLabel = "COUNT",
      description = "Readers, each with its own connections, from 1 to 32. Default: 1.")
  String readers = "1";

  @CommandLine.Option(
      names = "--tasks",
      paramLabel = "COUNT",
      description = "Reducers that each reader runs at once, from 1 to 32. Default: 1.")
  String tasks = "1";

  @CommandLine.Option(
      names = "--rate",
      description = "What each owner may send, as tc takes it, such as 200mbit. Default: none.")
  String rate = "none";

  @CommandLine.Option(
      names = "--rtt",
      split = ",",
      paramLabel = "TIME",
      description = "Round-trip times, such as 0,2ms,20ms. Default: ${DEFAULT-VALUE}.",
      defaultValue = "0")
  List<String> roundTrips = List.of();

  @CommandLine.Option(
      names = "--round-time",
      paramLabel = "TIME",
      description = "How long a run starts new reducers. Default: ${DEFAULT-VALUE}.")
  String roundTime = "600ms";

  @CommandLine.Option(
      names = "--short",
      description =
          "For large grids: no shm, and unless they are given, --rounds 3, --warmups 1 and"
              + " --round-time 150ms. A row whose reducer fetches over 1 GiB runs once.")
  boolean brief;

  @CommandLine.Mixin Rounds rounds = new Rounds(5, 3);

  private final List<RailyardFetcher> ours = new ArrayList<>();

  @CommandLine.Spec CommandLine.Model.@Nullable CommandSpec spec;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (brief) {
      CommandLine.ParseResult given = requireNonNull(spec).commandLine().getParseResult();
      rounds.timed = given.matchedOptionValue("--rounds", 3);
      rounds.warmups = given.matchedOptionValue("--warmups", 1);
      roundTime = given.matchedOptionValue("--round-time", "150ms");
    }
    rounds.check();
    List<ShuffleLayout> shuffles = shuffles();
    List<Duration> delays = roundTrips.stream().map(FetchBench::roundTrip).distinct().toList();
    LinkRate link = LinkRate.TYPE.parse("--rate", rate);
    int readerCount = ValueType.integer(1, 32).parse("--readers", readers);
    Table table =
        new Table("Block", "Owners", "RTT", "Netty", "tcp", "Ratio", "shm", "Ratio", "Proxy's CPU");
    try (Reducers reducers =
            new Reducers(
                ValueType.integer(1, 32).parse("--tasks", tasks),
                ValueType.duration().parse("--round-time", roundTime));
        ChildJvm owner = FetchOwner.start(shuffles);
        Resources open = new Resources()) {
      SparkEnv spark = open.add(FetchOwner.startSpark()).env();
      List<BlockTransferService> netty = new ArrayList<>();
      while (netty.size() < readerCount) {
        netty.add(open.add(FetchOwner.startNetty(spark)));
      }
      List<Network> networks = new ArrayList<>();
      for (Duration delay : delays) {
        networks.add(connect(OwnerAddress.parse(owner.line()), netty, delay, link, open));
      }
      List<Row> rows = new ArrayList<>();
      for (ShuffleLayout shuffle : shuffles) {
        for (Network network : networks) {
          rows.add(row(shuffle, network, reducers));
        }
      }
      warmUp(rows);
      for (Row row : rows) {
        measure(row, table);
      }
      ours.forEach(RailyardFetcher::checkLane);
    }
    rounds.announce();
    System.out.printf("Readers: %s. Tasks in each: %s. Owners' links: %s.%n", readers, tasks, rate);
    table.print();
    if (shuffles.stream().anyMatch(this::runsOnce)) {
      System.out.printf("%n* One run of each side.%n");
    }
    return 0;
  }

  private List<ShuffleLayout> shuffles() {
    List<ShuffleLayout> shuffles = new ArrayList<>();
    for (String size : sizes) {
      long bytes = ValueType.size(Reducers.STRIDE, 64 << 20).parse("--sizes", size);
      FetchFiles files = new FetchFiles((int) (bytes & -Reducers.STRIDE));
      for (String count : owners) {
        shuffles.add(new ShuffleLayout(files, ValueType.integer(1, 256).parse("--owners", count)));
      }
    }
    return shuffles.stream().distinct().toList();
  }

  private static Duration roundTrip(String text) {
    return new ValueType<>(
            "0, or whole milliseconds below 1000, such as 20ms",
            each -> {
              if (!each.matches("0|\\d{1,3}ms")) {
                throw new IllegalArgumentException();
              }
              return Duration.ofMillis(Long.parseLong(each.replace("ms", "")));
            })
        .parse("--rtt", text);
  }

  private Network connect(
      List<OwnerAddress> direct,
      List<BlockTransferService> netty,
      Duration delay,
      LinkRate link,
      Resources open)
      throws IOException {
    Proxy proxy =
        delay.isZero() && !link.isShaped()
            ? null
            : open.add(new Proxy(delay, link.bytesPerSecond()));
    List<OwnerAddress> reached = new ArrayList<>();
    for (OwnerAddress owner : direct) {
      reached.add(proxy == null ? owner : owner.behind(proxy));
    }
    List<List<Fetcher>> sides = new ArrayList<>();
    sides.add(netty.stream().<Fetcher>map(each -> new NettyFetcher(each, reached)).toList());
    for (String lane : proxy != null || brief ? List.of("tcp") : List.of("tcp", "shm")) {
      List<Fetcher> side = new ArrayList<>();
      while (side.size() < netty.size()) {
        RailyardFetcher fetcher = open.add(new RailyardFetcher(lane, reached));
        ours.add(fetcher);
        side.add(fetcher);
      }
      sides.add(side);
    }
    return new Network(delay, proxy, sides);
  }

  private static Row row(ShuffleLayout shuffle, Network network, Reducers reducers)
      throws IOException {
    List<Rounds.Run<Double>> contestants = new ArrayList<>();
    for (List<Fetcher> side : network.sides()) {
      contestants.add(reducers.contestant(side, shuffle));
    }
    return new Row(shuffle, network, contestants);
  }

  /**
   * The JIT compiler needs to see each block size and number of owners, but not each round-trip
   * time.
   */
  private void warmUp(List<Row> rows) throws IOException, InterruptedException {
    Map<ShuffleLayout, List<Rounds.Run<Double>>> comparisons = new LinkedHashMap<>();
    rows.stream()
        .filter(row -> !runsOnce(row.shuffle()))
        .forEach(row -> comparisons.putIfAbsent(row.shuffle(), row.contestants()));
    // A short run is a quarter as long.
    new Rounds(1, rounds.warmups * (brief ? 4 : 1)).warmUp(List.copyOf(comparisons.values()));
  }

  private boolean runsOnce(ShuffleLayout shuffle) {
    return brief && shuffle.reducerBytes() > LONG_REDUCER;
  }

  private void measure(Row row, Table table) throws IOException, InterruptedException {
    boolean once = runsOnce(row.shuffle());
    String size = Table.size(row.shuffle().files().blockSize());
    int count = row.shuffle().owners();
    String roundTrip = row.network().roundTrip().toMillis() + " ms";
    Proxy proxy = row.network().proxy();
    long start = System.nanoTime();
    long cpu = proxy == null ? 0 : proxy.cpuNanos();
    double[] rates =
        (once ? new Rounds(1, 0) : rounds)
            .rates(size + " from " + count + " at " + roundTrip, NAMES, row.contestants());
    double busy =
        proxy == null
            ? Double.NaN
            : (double) (proxy.cpuNanos() - cpu) / (System.nanoTime() - start);
    List<String> cells = new ArrayList<>(List.of(once ? size + "*" : size, "" + count, roundTrip));
    cells.add(Table.rate(rates[0]));
    for (int lane = 1; lane < NAMES.size(); lane++) {
      double ran = lane < rates.length ? rates[lane] : Double.NaN;
      cells.addAll(List.of(Table.rate(ran), Table.ratio(ran / rates[0])));
    }
    cells.add(Table.percent(busy));
    table.add(cells.toArray(String[]::new));
  }
}
