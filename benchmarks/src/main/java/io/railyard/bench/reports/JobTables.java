package io.railyard.bench.reports;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.harness.Comparison;
import io.railyard.bench.harness.Measurement;
import io.railyard.bench.harness.Side;
import io.railyard.bench.harness.Table;
import io.railyard.bench.workloads.JobKind;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints what the whole jobs measured. */
public final class JobTables {
  private JobTables() {}

  /** {@code parts} are the queries of a job that has several. */
  public static void print(List<Comparison> jobs, List<Comparison> parts) {
    times(jobs).print();
    Table costs =
        new Table(
            Stream.concat(
                    Stream.of("CPU, peak resident memory, and bytes shuffled"),
                    Arrays.stream(Side.values()).map(Side::title))
                .toArray(String[]::new));
    Table lanes = new Table("Bytes by lane", Side.RAILYARD.title(), Side.TCP.title());
    for (Comparison job : jobs) {
      costs.add(
          Stream.concat(
                  Stream.of(job.job()),
                  Arrays.stream(Side.values()).map(side -> cost(job.median(side))))
              .toArray(String[]::new));
      lanes.add(job.job(), lanes(job.median(Side.RAILYARD)), lanes(job.median(Side.TCP)));
    }
    costs.print();
    lanes.print();
    if (!parts.isEmpty()) {
      times(parts).print();
    }
  }

  /** Prints each side's sums over a suite's queries. Prints nothing for a single job. */
  public static void printTotals(JobKind suite, List<Comparison> queries, Set<Side> sides) {
    if (queries.size() < 2) {
      return;
    }
    String title = queries.size() + " queries of " + suite.name().toLowerCase(Locale.ROOT);
    Comparison total = Comparison.total(title, queries);
    Table table = new Table(title, "Time", "Ratio", "Worst query", "Best", "CPU", "Shuffled");
    for (Side side : sides) {
      Measurement sum = requireNonNull(total.median(side));
      DoubleSummaryStatistics ratios =
          queries.stream().mapToDouble(query -> query.ratio(Side.STOCK, side)).summaryStatistics();
      table.add(
          side.title(),
          Table.seconds(sum.seconds()),
          Table.ratio(total.ratio(Side.STOCK, side)),
          Table.ratio(ratios.getMin()),
          Table.ratio(ratios.getMax()),
          Table.seconds(sum.cpuSeconds()),
          Table.megabytes(sum.shuffled()));
    }
    table.print();
  }

  private static Table times(List<Comparison> jobs) {
    Table table =
        new Table(
            "Job",
            "Stock",
            "Railyard",
            "Ratio",
            "With its sort",
            "Ratio",
            "With a backup",
            "Ratio",
            "Comet",
            "Ratio",
            "Tuned stock",
            "Ratio",
            "Stock zstd",
            "Ratio",
            "Stock network",
            "Railyard tcp",
            "Ratio");
    for (Comparison job : jobs) {
      table.add(
          job.job(),
          Table.seconds(job.seconds(Side.STOCK)),
          Table.seconds(job.seconds(Side.RAILYARD)),
          Table.ratio(job.ratio(Side.STOCK, Side.RAILYARD)),
          Table.seconds(job.seconds(Side.SORT)),
          Table.ratio(job.ratio(Side.STOCK, Side.SORT)),
          Table.seconds(job.seconds(Side.BACKUP)),
          Table.ratio(job.ratio(Side.STOCK, Side.BACKUP)),
          Table.seconds(job.seconds(Side.COMET)),
          Table.ratio(job.ratio(Side.COMET, Side.SORT)),
          Table.seconds(job.seconds(Side.TUNED)),
          Table.ratio(job.ratio(Side.TUNED, Side.RAILYARD)),
          Table.seconds(job.seconds(Side.ZSTD)),
          Table.ratio(job.ratio(Side.ZSTD, Side.RAILYARD)),
          Table.seconds(job.seconds(Side.NETWORK)),
          Table.seconds(job.seconds(Side.TCP)),
          Table.ratio(job.ratio(Side.NETWORK, Side.TCP)));
    }
    return table;
  }

  private static String cost(@Nullable Measurement sample) {
    return sample == null
        ? "-"
        : String.format(
            Locale.ROOT,
            "%.1f s, %.2f GB, %s",
            sample.cpuSeconds(),
            sample.peakBytes() / 1e9,
            Table.megabytes(sample.shuffled()));
  }

  private static String lanes(@Nullable Measurement sample) {
    return sample == null ? "-" : sample.describeLanes();
  }
}
