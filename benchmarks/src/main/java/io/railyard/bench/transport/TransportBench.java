package io.railyard.bench.transport;

import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Table;
import io.railyard.testing.ChildJvm;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.IntFunction;
import picocli.CommandLine;

/** Reads between two processes of this host, by Railyard and by UCX, beside a plain copy. */
@CommandLine.Command(
    name = "transport",
    description = "Measures reads on shm and tcp beside ucx_perftest and a memory copy.")
public final class TransportBench implements Callable<Integer> {
  private static final int MIB = 1 << 20;
  private static final int PAGE = 4 << 10;
  private static final int IN_FLIGHT = 8;

  /** A lane, the transports of UCX that match it, and the MiB that take about a second on it. */
  private record Route(String lane, String transports, int mebibytes) {}

  @CommandLine.Option(
      names = "--ucx-perftest",
      paramLabel = "PROGRAM",
      description = "UCX's benchmark, such as conda-forge's. Default: ucx_perftest on the PATH.")
  String perftest = "ucx_perftest";

  @CommandLine.Mixin Rounds rounds = new Rounds(5, 3);

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    Table table = new Table("Lane", "Reads", "Memory copy", "UCX get", "Railyard", "Ratio");
    for (Route route : List.of(new Route("shm", "sm", 16_000), new Route("tcp", "tcp", 3_000))) {
      String lanes = "lanes=" + route.lane();
      try (ChildJvm owner = ReadOwner.start(List.of(), lanes);
          BenchWorker reader = new BenchWorker(lanes)) {
        for (int length : new int[] {MIB, PAGE}) {
          String title = length == MIB ? "1 MiB" : "4 KiB, in batches of " + MIB / PAGE;
          ReadLoop reads = new ReadLoop(reader, owner, MIB / length, length, IN_FLIGHT);
          double[] rates =
              rounds.rates(
                  route.lane() + ", " + title,
                  List.of("copy", "UCX", "Railyard"),
                  List.of(
                      () -> copy(length),
                      () -> ucx(route, length),
                      () -> reads.rate(route.mebibytes())));
          reader.checkLane(route.lane());
          table.add(
              route.lane(),
              title,
              Table.rate(rates[0]),
              Table.rate(rates[1]),
              Table.rate(rates[2]),
              Table.ratio(rates[2] / rates[1]));
        }
      }
    }
    rounds.announce();
    table.print();
    return 0;
  }

  /** One thread copies a MiB in pieces of that length, over and over. */
  private static double copy(int length) {
    int count = 4_000;
    ByteBuffer from = ByteBuffer.allocateDirect(MIB).put(0, ReadOwner.content(), 0, MIB);
    ByteBuffer to = ByteBuffer.allocateDirect(MIB);
    long start = System.nanoTime();
    for (int i = 0; i < count; i++) {
      for (int at = 0; at < MIB; at += length) {
        to.put(at, from, at, length);
      }
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    if (!to.equals(from)) {
      throw new IllegalStateException("the copy has the wrong bytes");
    }
    return (double) count * MIB / seconds;
  }

  /** Runs ucx_perftest with the same number of bytes in flight as Railyard. */
  private double ucx(Route route, int length) throws IOException, InterruptedException {
    long count = (long) route.mebibytes() * MIB / length / (length == MIB ? 1 : 8);
    IntFunction<ProcessBuilder> command =
        port -> {
          ProcessBuilder builder =
              new ProcessBuilder(
                  perftest,
                  "-t",
                  "ucp_get",
                  "-s",
                  "" + length,
                  "-n",
                  "" + count,
                  "-w",
                  "" + count / 10,
                  "-O",
                  "" + IN_FLIGHT * MIB / length,
                  "-p",
                  "" + port,
                  "-f",
                  "-v");
          builder.environment().put("UCX_TLS", route.transports());
          builder.environment().put("UCX_NET_DEVICES", "lo");
          return builder;
        };
    // The last column is the messages a second, over the whole run.
    String line = Perftest.run(command, command);
    return Double.parseDouble(line.substring(line.lastIndexOf(',') + 1)) * length;
  }
}
