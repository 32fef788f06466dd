package io.railyard.cli.perf;

import io.railyard.cli.common.Conf;
import io.railyard.cli.common.ConfLines;
import io.railyard.cli.common.ConfOptions;
import io.railyard.cli.common.Conventions;
import io.railyard.cli.common.Jar;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import io.railyard.transport.util.PeerText;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Measures the lanes between two processes. */
@CommandLine.Command(
    name = "perf",
    description = {
      "Measures each lane's latency and bandwidth, and says why others are passed over.",
      "Run --server on one host, and the line that it prints on another. With neither option, both"
          + " sides run on this host."
    },
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:measured",
      "1:nothing was measured, or a lane or memory that was named was not",
      "2:a bad option or setting",
      "3:the server cannot be reached, or cannot listen"
    })
public final class Perf implements Callable<Integer> {
  @CommandLine.Option(names = "--server", description = "Serve until interrupted.")
  boolean server;

  @CommandLine.Option(
      names = "--host",
      paramLabel = "HOST",
      description =
          "With --server, this host's name or address for the client. Default: its own name.")
  @Nullable String host;

  @CommandLine.Option(
      names = "--connect",
      paramLabel = "HOST:PORT/TOKEN",
      description = "Measure against that server.")
  @Nullable String connect;

  @CommandLine.Option(
      names = "--lanes",
      split = ",",
      paramLabel = "LANE",
      description = "Any of shm, cma, cuda-ipc, verbs and tcp. Default: all.")
  List<String> lanes = new ArrayList<>();

  @CommandLine.Option(
      names = "--memory",
      split = ",",
      paramLabel = "TYPE",
      description = "Any of host, gpu and managed. Default: host, and gpu where there is one.")
  List<String> memories = new ArrayList<>();

  @CommandLine.Option(
      names = "--connections",
      split = ",",
      paramLabel = "N",
      defaultValue = "1,2",
      description = "For verbs and tcp. Default: ${DEFAULT-VALUE}.")
  List<String> connections = List.of();

  @CommandLine.Option(
      names = "--sizes",
      split = ",",
      paramLabel = "SIZE",
      defaultValue = "4k,64k,1m,4m",
      description = "From 1 to 4m. Default: ${DEFAULT-VALUE}.")
  List<String> sizes = List.of();

  @CommandLine.Option(
      names = "--time",
      paramLabel = "TIME",
      description = "For each figure. Default: ${DEFAULT-VALUE}.")
  String time = "400ms";

  @CommandLine.Option(names = "--json", description = "Print JSON.")
  boolean json;

  @CommandLine.Mixin ConfOptions options = new ConfOptions();

  @Override
  public Integer call() throws IOException, InterruptedException, URISyntaxException {
    if (server ? connect != null : host != null) {
      throw new IllegalArgumentException("--server goes with --host, and not with --connect");
    }
    PerfPlan plan = plan();
    Conf conf = options.read();
    conf.printWarnings();
    Settings settings = PerfPlan.adapt(conf.settings());
    if (server) {
      return serve(settings);
    }
    return connect != null ? measure(plan, settings, Ticket.parse(connect)) : runBoth(settings);
  }

  private PerfPlan plan() {
    return new PerfPlan(
        lanes.isEmpty()
            ? PerfPlan.LANES
            : each(lanes, lane -> Conventions.choose("--lanes", lane, PerfPlan.LANES)),
        each(memories, Perf::memory),
        each(connections, count -> ValueType.integer(1, 64).parse("--connections", count)),
        each(
            sizes,
            size -> ValueType.size(1, PerfServer.MAX_SIZE).parse("--sizes", size).intValue()),
        ValueType.duration().parse("--time", time));
  }

  private static PerfServer.Memory memory(String typed) {
    String name = Conventions.choose("--memory", typed, List.of("host", "gpu", "managed"));
    return PerfServer.Memory.valueOf(name.toUpperCase(Locale.ROOT));
  }

  private static <T> List<T> each(List<String> typed, Function<String, T> parser) {
    return typed.stream().map(parser).distinct().toList();
  }

  private int serve(Settings settings)
      throws IOException, InterruptedException, URISyntaxException {
    try (PerfServer serving =
        new PerfServer(settings, host != null ? host : InetAddress.getLocalHost().getHostName())) {
      System.out.printf(
          "Serving until interrupted. On the other host, run:%n  java -jar %s perf --connect %s%n",
          ConfLines.quoted(Jar.path().toString()), ConfLines.quoted(serving.ticket().toString()));
      Thread.currentThread().join();
      return 0;
    }
  }

  private int runBoth(Settings settings)
      throws IOException, InterruptedException, URISyntaxException {
    List<String> arguments = new ArrayList<>(List.of("--time=" + time, "--json=" + json));
    Map.of(
            "--lanes=",
            lanes,
            "--memory=",
            memories,
            "--connections=",
            connections,
            "--sizes=",
            sizes)
        .forEach((option, values) -> values.forEach(value -> arguments.add(option + value)));
    try (LocalPair pair = new LocalPair(settings)) {
      return pair.client(List.of(), arguments).inheritIO().start().waitFor();
    }
  }

  private int measure(PerfPlan plan, Settings settings, Ticket ticket) throws IOException {
    Consumer<String> text = json ? line -> {} : line -> System.out.println(PeerText.oneLine(line));
    text.accept(PerfResults.heading());
    PerfResults results = plan.run(settings, ticket, row -> text.accept(PerfResults.line(row)));
    results.conclusions().forEach(text);
    if (json) {
      System.out.println(Conventions.JSON.toJson(results));
    }
    boolean missed =
        (!lanes.isEmpty() && !results.passedOver().isEmpty())
            || results.gaps().stream()
                .anyMatch(gap -> !memories.isEmpty() || gap.memory().equals("host"));
    return missed || results.rows().isEmpty() ? Conventions.CHECK_FAILED : 0;
  }
}
