package io.railyard.bench.encoding;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.harness.Table;
import io.railyard.bench.workloads.QuerySuite;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import picocli.CommandLine;

/** Encodes and decodes every block that the queries shuffled on stock Spark, on one thread. */
@CommandLine.Command(
    name = "encoding",
    description = "Measures the bytes and the CPU of each encoding, on the blocks of real queries.")
public final class EncodingBench implements Callable<Integer> {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  /** How many queries run first as a warm-up. They are measured later with the others. */
  private static final int WARM_UPS = 4;

  private record Cost(long bytes, long reported, long encodeNanos, long decodeNanos) {
    Cost plus(Cost other) {
      return new Cost(
          bytes + other.bytes,
          reported + other.reported,
          encodeNanos + other.encodeNanos,
          decodeNanos + other.decodeNanos);
    }

    double cpu() {
      return (encodeNanos + decodeNanos) / 1e9;
    }
  }

  @CommandLine.Option(
      names = "--suites",
      split = ",",
      paramLabel = "SUITE",
      description = "Any of tpcds and tpch. Default: both.")
  List<QuerySuite> suites = List.of(QuerySuite.TPCDS, QuerySuite.TPCH);

  @CommandLine.Option(
      names = "--queries",
      paramLabel = "REGEX",
      description = "The numbers of the queries to take. Default: all.")
  Pattern queries = Pattern.compile(".*");

  private final Map<Encoding, Encoding.Coder> coders = new EnumMap<>(Encoding.class);
  private final Output output = new Output();

  @Override
  public Integer call() throws IOException {
    Arrays.stream(Encoding.values()).forEach(each -> coders.put(each, each.coder()));
    for (QuerySuite suite : suites) {
      Path folder = ShuffleCapture.of(suite);
      List<String> numbers =
          suite.queries().keySet().stream().filter(queries.asMatchPredicate()).toList();
      if (numbers.isEmpty()) {
        throw new IllegalArgumentException("--queries matches no query of " + suite.title());
      }
      for (String number : numbers.subList(0, Math.min(WARM_UPS, numbers.size()))) {
        var unused = measure(folder.resolve(number));
      }
      Map<String, Map<Encoding, Cost>> costs = new LinkedHashMap<>();
      for (String number : numbers) {
        costs.put(number, measure(folder.resolve(number)));
      }
      printQueries(suite, costs);
      printTotals(suite, costs.values());
    }
    return 0;
  }

  private Map<Encoding, Cost> measure(Path query) throws IOException {
    Map<Encoding, Cost> costs = new EnumMap<>(Encoding.class);
    for (Path file : ShuffleCapture.maps(query)) {
      ShuffleCapture.read(
          file,
          map -> {
            Set<Long> answers = new HashSet<>();
            for (Map.Entry<Encoding, Encoding.Coder> coder : coders.entrySet()) {
              costs.merge(coder.getKey(), measure(coder.getValue(), map, answers), Cost::plus);
            }
            if (answers.size() != 1) {
              throw new IllegalStateException("the encodings give different rows for " + file);
            }
          });
    }
    return costs;
  }

  private Cost measure(Encoding.Coder coder, ShuffleCapture.MapOutput map, Set<Long> answers)
      throws IOException {
    output.reset();
    IntStream.Builder marks = IntStream.builder();
    long start = THREADS.getCurrentThreadCpuTime();
    long saved = coder.encode(map, output, () -> marks.add(output.size()));
    int[] ends = marks.build().toArray();
    long encoded = THREADS.getCurrentThreadCpuTime();
    long[] answer = {0};
    coder.decode(map.fields(), output.bytes(), ends, row -> answer[0] += row.getSizeInBytes());
    long decoded = THREADS.getCurrentThreadCpuTime();
    // Decode a second time, because hashing the rows costs as much as decoding them.
    coder.decode(
        map.fields(), output.bytes(), ends, row -> answer[0] = 31 * answer[0] + row.hashCode());
    answers.add(answer[0]);
    return new Cost(output.size(), output.size() + saved, encoded - start, decoded - encoded);
  }

  private static void printQueries(QuerySuite suite, Map<String, Map<Encoding, Cost>> costs) {
    Table table =
        new Table(suite.title(), "Stock", "Fewer with zstd", "With columns", "Reported", "CPU");
    costs.forEach(
        (number, each) -> {
          Cost stock = requireNonNull(each.get(Encoding.LZ4));
          Cost columns = requireNonNull(each.get(Encoding.COLUMNS));
          table.add(
              number,
              Table.megabytes(stock.bytes()),
              Table.ratio((double) stock.bytes() / requireNonNull(each.get(Encoding.ZSTD)).bytes()),
              Table.ratio((double) stock.bytes() / columns.bytes()),
              Table.ratio((double) columns.reported() / stock.bytes()),
              Table.ratio(columns.cpu() / stock.cpu()));
        });
    table.print();
  }

  private static void printTotals(QuerySuite suite, Collection<Map<Encoding, Cost>> costs) {
    Map<Encoding, Cost> totals = new EnumMap<>(Encoding.class);
    costs.forEach(
        each -> each.forEach((encoding, cost) -> totals.merge(encoding, cost, Cost::plus)));
    Cost stock = requireNonNull(totals.get(Encoding.LZ4));
    Table table = new Table(suite.title(), "Bytes", "Fewer", "Encode", "Decode", "CPU");
    totals.forEach(
        (encoding, cost) ->
            table.add(
                encoding.title(),
                Table.megabytes(cost.bytes()),
                Table.ratio((double) stock.bytes() / cost.bytes()),
                Table.seconds(cost.encodeNanos() / 1e9),
                Table.seconds(cost.decodeNanos() / 1e9),
                Table.ratio(cost.cpu() / stock.cpu())));
    table.print();
  }

  private static final class Output extends ByteArrayOutputStream {
    byte[] bytes() {
      return buf;
    }
  }
}
