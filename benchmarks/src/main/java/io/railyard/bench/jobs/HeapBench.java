package io.railyard.bench.jobs;

import io.railyard.bench.harness.Side;
import io.railyard.bench.harness.Table;
import io.railyard.rig.HeapJob;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import picocli.CommandLine;

/** Bisects for the smallest heap in which each job passes, on each side. */
@CommandLine.Command(
    name = "heap",
    description = "Finds the smallest heap for each of a dozen jobs, beside stock Spark.")
public final class HeapBench implements Callable<Integer> {
  /** From 40 MiB to 1.3 GiB, each 5% more than the last. */
  private static final int[] HEAPS =
      IntStream.range(0, 73).map(step -> 2 * (int) Math.round(20 * Math.pow(1.05, step))).toArray();

  /** A job that takes longer than this has failed, since its JVM is only collecting garbage. */
  private static final Duration LIMIT = Duration.ofSeconds(40);

  @CommandLine.Option(
      names = "--jobs",
      split = ",",
      paramLabel = "JOB",
      description = "Any of ${COMPLETION-CANDIDATES}. Default: all.")
  List<HeapJob> jobs = List.of(HeapJob.values());

  @Override
  public Integer call() throws IOException, InterruptedException {
    Table table = new Table("Job", "Stock", "Railyard", "Ratio");
    for (HeapJob job : jobs) {
      int stock = bisect(job, Side.STOCK, -1, HEAPS.length);
      int ours = searchFrom(job, Math.min(stock, HEAPS.length - 1));
      table.add(
          job.title(), text(stock), text(ours), Table.ratio(mebibytes(ours) / mebibytes(stock)));
    }
    table.print();
    return 0;
  }

  /**
   * Starts at stock Spark's heap size, and moves away in doubling steps until the outcome changes.
   */
  private static int searchFrom(HeapJob job, int start) throws IOException, InterruptedException {
    boolean passed = passes(job, Side.SORT, start);
    int last = start;
    for (int step = passed ? -1 : 1; ; step *= 2) {
      int next = Math.max(-1, Math.min(HEAPS.length, last + step));
      if (next < 0 || next == HEAPS.length || passes(job, Side.SORT, next) != passed) {
        return bisect(job, Side.SORT, Math.min(last, next), Math.max(last, next));
      }
      last = next;
    }
  }

  /**
   * The first heap that passes, between one that is known to fail and one that is known to pass.
   */
  private static int bisect(HeapJob job, Side side, int fails, int passes)
      throws IOException, InterruptedException {
    int middle = (fails + passes) / 2;
    if (passes - fails <= 1) {
      return passes;
    }
    return passes(job, side, middle)
        ? bisect(job, side, fails, middle)
        : bisect(job, side, middle, passes);
  }

  private static boolean passes(HeapJob job, Side side, int heap)
      throws IOException, InterruptedException {
    boolean passed = job.passes(side.spec(), HEAPS[heap], LIMIT);
    System.err.printf(
        "%s, %s, %s: %s%n", job, side.title(), text(heap), passed ? "passes" : "fails");
    return passed;
  }

  private static double mebibytes(int heap) {
    return heap < HEAPS.length ? HEAPS[heap] : Double.NaN;
  }

  private static String text(int heap) {
    return heap < HEAPS.length ? HEAPS[heap] + (heap == 0 ? " MiB or less" : " MiB") : "none";
  }
}
