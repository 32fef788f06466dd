package io.railyard.bench.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.harness.Rounds;
import io.railyard.bench.harness.Table;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.yarn.MapAttempt;
import io.railyard.rig.yarn.ReduceAttempt;
import io.railyard.rig.yarn.ShuffleJob;
import io.railyard.rig.yarn.ShuffleNode;
import io.railyard.testing.ChildJvm;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;

/**
 * Times reducers that copy from one NodeManager's service, one after another, by HTTP and by
 * Railyard.
 */
@CommandLine.Command(
    name = "mapreduce",
    description = "Measures a reducer's shuffle beside Hadoop's ShuffleHandler.")
public final class MapReduceBench implements Callable<Integer> {
  private static final long MIN_NANOS = Duration.ofMillis(600).toNanos();
  private static final int REDUCER_KIB = 256 << 10;
  private static final int MAX_MAPS = 1000;

  @CommandLine.Option(
      names = "--sizes",
      split = ",",
      paramLabel = "SIZE",
      description = "Segment sizes, in whole KiB from 1k to 64m. Default: ${DEFAULT-VALUE}.",
      defaultValue = "1k,16k,1m,32m")
  List<String> sizes = List.of();

  @CommandLine.Mixin Rounds rounds = new Rounds(5, 5);

  @Override
  public Integer call() throws IOException, InterruptedException {
    rounds.check();
    List<Integer> kibs =
        sizes.stream()
            .map(size -> (int) (ValueType.size(1 << 10, 64 << 20).parse("--sizes", size) >> 10))
            .toList();
    Table table = new Table("Segment", "Maps", "ShuffleHandler", "Railyard", "Ratio");
    Path folder = ClusterSpec.newFolder("mapreduce");
    try (ChildJvm node =
        new ChildJvm(ChildJvm.withSameOptions(Node.class, folder.toString(), "" + kibs.size()))) {

      List<List<Rounds.Run<Double>>> comparisons = new ArrayList<>();
      for (int number = 0; number < kibs.size(); number++) {
        int kib = kibs.get(number);
        // Every segment stays in memory, so that the reducer's disk does not hide the fetch.
        ShuffleJob job = ShuffleJob.of(number, "mapreduce.reduce.input.buffer.percent=1");
        List<MapAttempt> maps = new ArrayList<>();
        for (int map = 0; map < maps(kib); map++) {
          maps.add(ShuffleNode.write(folder, Integer.parseInt(node.line()), job, map, 0, kib));
        }

        comparisons.add(
            List.of(
                () -> rate(ReduceAttempt.STOCK, job, maps, folder),
                () -> rate(ReduceAttempt.RAILYARD, job, maps, folder)));
      }
      rounds.warmUp(comparisons);
      for (int number = 0; number < kibs.size(); number++) {
        String size = Table.size(kibs.get(number) << 10);
        double[] rates =
            rounds.rates(size, List.of("ShuffleHandler", "Railyard"), comparisons.get(number));
        table.add(
            size,
            "" + maps(kibs.get(number)),
            Table.rate(rates[0]),
            Table.rate(rates[1]),
            Table.ratio(rates[1] / rates[0]));
      }
    } finally {
      try (Stream<Path> files = Files.walk(folder)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      }
    }
    rounds.announce();
    table.print();
    return 0;
  }

  private static int maps(int kib) {
    return Math.min(MAX_MAPS, REDUCER_KIB / kib);
  }

  /** Runs as many reducers as it takes to fill a round. */
  private static double rate(String consumer, ShuffleJob job, List<MapAttempt> maps, Path folder)
      throws IOException, InterruptedException {
    long bytes = 0;
    long nanos = 0;
    long reducerKib = MapAttempt.expected(maps, 0).records();
    while (nanos < MIN_NANOS) {
      ReduceAttempt reduce =
          new ReduceAttempt(consumer, job, maps.size(), 0, folder.resolve("reduce"))
              .succeeded(maps);
      // A real reducer starts with an empty heap.
      if (bytes == 0 || reducerKib > REDUCER_KIB / 4) {
        System.gc();
      }
      ReduceAttempt.Result result = reduce.run();
      if (!result.digest().equals(MapAttempt.expected(maps, 0))) {
        throw new IllegalStateException("a reducer got the wrong records");
      }
      if (consumer.equals(ReduceAttempt.RAILYARD)
          && !reduce.lanes().keySet().equals(Set.of("tcp"))) {
        throw new IllegalStateException(
            "tcp alone should have carried the bytes: " + reduce.lanes());
      }
      bytes += requireNonNull(reduce.counters().get("REDUCE_SHUFFLE_BYTES"));
      nanos += result.time().toNanos();
    }
    return bytes * 1e9 / nanos;
  }

  /** The serving process. Railyard's service is a ShuffleHandler too, so it serves both sides. */
  static final class Node {
    private Node() {}

    /** Takes a folder and a number of jobs, and prints its HTTP port. */
    public static void main(String[] arguments) throws IOException {
      try (ShuffleNode node =
          new ShuffleNode(ShuffleNode.RAILYARD, Path.of(arguments[0]), "railyard.lanes=tcp")) {
        for (int number = 0; number < Integer.parseInt(arguments[1]); number++) {
          node.start(ShuffleJob.of(number));
        }
        ChildJvm.serve("" + node.port());
      }
    }
  }
}
