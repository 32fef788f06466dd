package io.railyard.bench;

import static java.util.Objects.requireNonNull;

import io.railyard.rig.MiniCluster;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** The sides' applications share the same hosts and links, and take turns. */
@CommandLine.Command(
    name = "hosts",
    description = "Times whole jobs beside stock Spark, on separate hosts with shaped links.")
final class HostsBench implements Callable<Integer> {
  private record Run(Sample sample, LinkMeter.Use reduce, long sent) {}

  @CommandLine.Option(
      names = "--hosts",
      description = "Hosts, from 2 to 64, each with one executor a side. Default: 2.")
  int count = 2;

  @CommandLine.Option(
      names = "--rate",
      description = "What each host may send, as tc takes it, or none. Default: ${DEFAULT-VALUE}.")
  String rate = "400mbit";

  @CommandLine.Option(
      names = "--jobs",
      split = ",",
      paramLabel = "JOB",
      description = "Any of the jobs of bench. Default: ${DEFAULT-VALUE}.",
      defaultValue = "wide,bulk,join")
  List<Shape> shapes = List.of();

  @CommandLine.Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      description = "A Spark setting for every side.")
  Map<String, String> conf = new LinkedHashMap<>();

  @CommandLine.Option(names = "--zstd", description = "Adds a side: stock Spark with zstd.")
  boolean zstd;

  @CommandLine.Mixin Rounds rounds = new Rounds(3, 4);

  private final Table table =
      new Table(
          "Job",
          "Side",
          "Time",
          "Ratio",
          "CPU",
          "Peak memory",
          "Reduce stage",
          "Busiest link",
          "Mean link",
          "Shuffled",
          "Sent",
          "Bytes by lane");

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    var unused = ValueType.integer(2, 64).parse("--hosts", "" + count);
    LinkRate link = LinkRate.TYPE.parse("--rate", rate);
    Map<Shape, List<Workload>> workloads = new LinkedHashMap<>();
    for (Shape shape : shapes) {
      workloads.put(shape, shape.prepare());
    }
    System.err.println("Starting " + count + " hosts");
    Hosts hosts = new Hosts(count, link);
    List<Comparison> suites = new ArrayList<>();
    try (MiniCluster stock = start(hosts, Side.STOCK);
        MiniCluster railyard = start(hosts, Side.RAILYARD);
        MiniCluster third = zstd ? start(hosts, Side.ZSTD) : null) {
      Map<Side, MiniCluster> clusters =
          new EnumMap<>(Map.of(Side.STOCK, stock, Side.RAILYARD, railyard));
      if (third != null) {
        clusters.put(Side.ZSTD, third);
      }
      for (MiniCluster cluster : clusters.values()) {
        hosts.checkOneExecutorEach(cluster);
        ReduceStages.watch(cluster);
      }
      for (Map.Entry<Shape, List<Workload>> shape : workloads.entrySet()) {
        List<Comparison> parts = new ArrayList<>();
        for (Workload workload : shape.getValue()) {
          parts.add(compare(workload, clusters, link));
        }
        if (parts.size() > 1) {
          suites.add(Comparison.total(shape.getKey().title(), parts));
        }
      }
    }
    rounds.announce();
    System.out.printf(
        "%d hosts, with the rate %s. A link's use is during the reduce stage.%n", count, rate);
    table.print();
    if (!suites.isEmpty()) {
      JobTables.print(suites, List.of());
    }
    return 0;
  }

  private MiniCluster start(Hosts hosts, Side side) throws IOException {
    System.err.println("Starting an executor on each: " + side.title());
    return hosts.start(side.spec().classesOf(Bench.class), conf);
  }

  private Comparison compare(Workload workload, Map<Side, MiniCluster> clusters, LinkRate link)
      throws IOException, InterruptedException {
    Comparison comparison = new Comparison(workload.title());
    Map<Side, Rounds.Run<Run>> contestants = new EnumMap<>(Side.class);
    clusters.forEach(
        (side, cluster) ->
            contestants.put(
                side,
                () -> {
                  Run run = run(workload, cluster);
                  comparison.check(side, run.sample());
                  if (side == Side.RAILYARD) {
                    checkCrossed(run);
                  }
                  Sample.settle(cluster);
                  return run;
                }));
    Map<Side, List<Run>> results =
        rounds.alternate(
            workload.title(),
            contestants,
            (side, run) -> side.title() + " " + Table.seconds(run.sample().seconds()));
    results.forEach((side, runs) -> runs.forEach(run -> comparison.add(side, run.sample())));
    results.forEach((side, runs) -> report(comparison, side, runs, link));
    return comparison;
  }

  private Run run(Workload workload, MiniCluster cluster) throws IOException, InterruptedException {
    try (LinkMeter meter = new LinkMeter(count)) {
      Sample sample = workload.runner().run(cluster);
      return new Run(sample, meter.during(ReduceStages.take(cluster)), meter.total());
    }
  }

  /** Throws unless the tcp lane carried the remote blocks, and the links saw them. */
  private void checkCrossed(Run run) {
    Map<String, Long> lanes = run.sample().lanes();
    Side.RAILYARD.checkTcpAlone(lanes);
    long remote = lanes.getOrDefault("tcp", 0L);
    if (lanes.isEmpty() || remote > run.sent()) {
      throw new IllegalStateException(
          "the tcp lane reports " + remote + " bytes, and the links sent " + run.sent());
    }
  }

  private void report(Comparison comparison, Side side, List<Run> runs, LinkRate link) {
    Sample median = requireNonNull(comparison.median(side));
    table.add(
        comparison.job(),
        side.title(),
        Table.seconds(comparison.seconds(side)),
        Table.ratio(side == Side.STOCK ? Double.NaN : comparison.ratio(Side.STOCK, side)),
        Table.seconds(median.cpuSeconds()),
        String.format(Locale.ROOT, "%.2f GB", median.peakBytes() / 1e9),
        Table.seconds(Rounds.median(runs, run -> run.reduce().seconds())),
        link.describe(Rounds.median(runs, run -> run.reduce().busiest())),
        link.describe(Rounds.median(runs, run -> run.reduce().mean())),
        Table.megabytes(median.shuffled()),
        Table.megabytes((long) Rounds.median(runs, Run::sent)),
        median.describeLanes());
  }
}
