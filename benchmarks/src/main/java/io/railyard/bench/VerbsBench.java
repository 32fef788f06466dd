package io.railyard.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.railyard.transport.Endpoint;
import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.Worker;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import picocli.CommandLine;

/** Large reads between two processes of this host, by Railyard and by perftest, taking turns. */
@CommandLine.Command(
    name = "verbs",
    description = "Measures large RDMA reads beside perftest's ib_read_bw.")
final class VerbsBench implements Callable<Integer> {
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

  @CommandLine.Option(
      names = "--rounds",
      description = "Timed runs of each program, after one untimed. Default: 5.")
  int rounds = 5;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (rounds < 1 || reads < 5 * CONNECTIONS) {
      throw new IllegalArgumentException(
          "--rounds must be at least 1, and --reads at least " + 5 * CONNECTIONS);
    }
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Process server =
        new ProcessBuilder(
                java,
                "-cp",
                System.getProperty("java.class.path"),
                ReadOwner.class.getName(),
                owner,
                "" + gidIndex,
                "" + SIZE)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    List<Double> theirs = new ArrayList<>();
    List<Double> ours = new ArrayList<>();
    try (Worker worker = ReadOwner.verbsWorker(reader, gidIndex)) {
      Scope scope = ReadOwner.scope(worker);
      String address =
          requireNonNull(server.inputReader(UTF_8).readLine(), "the serving process did not start");
      Endpoint endpoint = scope.endpoint(WorkerAddress.decode(HexFormat.of().parseHex(address)));
      for (int round = 0; round <= rounds; round++) {
        theirs.add(perftest());
        ours.add(railyard(scope, endpoint));
        System.err.printf(
            Locale.ROOT,
            "%s: ib_read_bw %.1f MiB/s, Railyard %.1f MiB/s%n",
            round == 0 ? "warm-up" : "round " + round,
            theirs.get(round),
            ours.get(round));
      }
    } finally {
      server.destroy();
    }
    double reference = Comparison.median(theirs.subList(1, theirs.size()));
    double railyard = Comparison.median(ours.subList(1, ours.size()));
    System.out.printf(
        Locale.ROOT,
        "4 MiB reads over %d queue pairs, medians of %d rounds: ib_read_bw %.1f MiB/s, Railyard"
            + " %.1f MiB/s (%.2fx)%n",
        CONNECTIONS,
        rounds,
        reference,
        railyard,
        railyard / reference);
    return 0;
  }

  /** Each read has its own request, lease, generation check and release, as a fetch has. */
  private double railyard(Scope scope, Endpoint endpoint) {
    List<Slice> targets =
        Stream.generate(() -> scope.arena().allocate(Budget.RECEIVING, SIZE).join())
            .limit(IN_FLIGHT)
            .toList();
    targets.forEach(target -> target.bytes().put(new byte[SIZE]));
    AtomicInteger left = new AtomicInteger(reads);
    long start = System.nanoTime();
    Futures.all(targets.stream().map(target -> keepReading(endpoint, target, left)).toList())
        .join();
    double seconds = (System.nanoTime() - start) / 1e9;
    for (Slice target : targets) {
      try (target) {
        if (!target.bytes().equals(ReadOwner.content(SIZE))) {
          throw new IllegalStateException("a read returned the wrong bytes");
        }
      }
    }
    return (double) reads * (SIZE >> 20) / seconds;
  }

  private static CompletableFuture<Boolean> keepReading(
      Endpoint endpoint, Slice target, AtomicInteger left) {
    CompletableFuture<Boolean> done = new CompletableFuture<>();
    readNext(endpoint, target, left, done);
    return done;
  }

  private static void readNext(
      Endpoint endpoint, Slice target, AtomicInteger left, CompletableFuture<Boolean> done) {
    if (left.getAndDecrement() <= 0) {
      done.complete(true);
      return;
    }
    Futures.when(
        endpoint
            .request(ReadOwner.REQUEST, Payload.of(new byte[0]))
            .thenCompose(message -> message.readInto(target)),
        lane -> readNext(endpoint, target, left, done),
        done::completeExceptionally);
  }

  private double perftest() throws IOException, InterruptedException {
    int port;
    try (ServerSocket free = new ServerSocket(0)) {
      port = free.getLocalPort();
    }
    Process server = ibReadBw(owner, port).redirectOutput(ProcessBuilder.Redirect.DISCARD).start();
    try {
      String output = "";
      // The server says nothing when it starts to listen.
      for (int attempt = 0; attempt < 50 && server.isAlive(); attempt++) {
        Thread.sleep(200);
        ProcessBuilder command = ibReadBw(reader, port);
        command.command().add("127.0.0.1");
        Process client = command.start();
        output = new String(client.getInputStream().readAllBytes(), UTF_8).strip();
        if (client.waitFor() == 0) {
          return Double.parseDouble(output.substring(output.lastIndexOf('\n') + 1));
        }
      }
      throw new IOException("ib_read_bw failed: " + output);
    } finally {
      server.destroy();
    }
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
            "--output=bandwidth")
        .redirectErrorStream(true);
  }
}
