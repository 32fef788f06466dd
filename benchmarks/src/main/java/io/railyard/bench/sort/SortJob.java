package io.railyard.bench.sort;

import static java.util.Objects.requireNonNull;

import io.railyard.rig.Job;
import io.railyard.spark.sort.rows.RowOrder;
import io.railyard.spark.sort.rows.RowSorter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.functions;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * One task in a local driver, which takes the loaded rows into a sorter and reads all of them back.
 *
 * @param runRows the sorter spills after so many
 */
record SortJob(boolean ours, int runRows) implements Job<SortJob.Cost> {
  /** {@code answer} is a hash of all the rows and of the order of their keys. */
  record Cost(long nanos, long peakBytes, long answer) implements Serializable {}

  private static @Nullable SortExec plan;
  private static byte[] bytes = new byte[0];
  private static int[] ends = new int[0];

  /** Lays the rows out end to end, as a shuffle's reader would hand them over. */
  static int load(SparkSession spark, List<String> keys, int count) {
    Stream<String> values = Stream.of("id", "xxhash64(id, 9)", "id % 1000", "id % 97");
    Dataset<Row> rows =
        spark
            .range(0, count, 1, 1)
            .selectExpr(Stream.concat(keys.stream(), values).toArray(String[]::new));
    String[] names =
        IntStream.range(0, rows.columns().length).mapToObj(n -> "c" + n).toArray(String[]::new);
    Column[] order =
        Arrays.stream(names, 0, keys.size()).map(functions::col).toArray(Column[]::new);
    plan = (SortExec) rows.toDF(names).sortWithinPartitions(order).queryExecution().sparkPlan();
    ends = new int[count];
    rows.queryExecution()
        .toRdd()
        .toJavaRDD()
        .foreachPartition(
            each -> {
              ByteArrayOutputStream out = new ByteArrayOutputStream();
              for (int row = 0; each.hasNext(); row++) {
                out.writeBytes(((UnsafeRow) each.next()).getBytes());
                ends[row] = out.size();
              }
              bytes = out.toByteArray();
            });
    return count;
  }

  @Override
  public Cost run(SparkSession spark) {
    SparkEnv.get().conf().set("spark.shuffle.spill.numElementsForceSpillThreshold", "" + runRows);
    return spark.sparkContext().range(0, 1, 1, 1).toJavaRDD().map(unused -> inTask()).first();
  }

  private Cost inTask() throws IOException {
    SortExec sort = requireNonNull(plan);
    int fields = sort.output().length();
    long start = System.nanoTime();
    long answer;
    long peak;
    if (ours) {
      RowOrder order = new RowOrder(sort.sortOrder(), sort.output());
      try (RowSorter sorter = new RowSorter(order, TaskContext.get(), freed -> {})) {
        for (Rows rows = new Rows(fields); rows.hasNext(); ) {
          sorter.insert(rows.next());
        }
        answer = digest(sorter.sort(), sort.sortOrder().length());
        peak = sorter.peakBytes();
      }
    } else {
      UnsafeExternalRowSorter sorter = sort.createSorter();
      answer = digest(sorter.sort(new Rows(fields)), sort.sortOrder().length());
      peak = sorter.getPeakMemoryUsage();
    }
    return new Cost(System.nanoTime() - start, peak, answer);
  }

  /** A row's last word is a number or the end of its last string, which is a key. */
  private static long digest(Iterator<InternalRow> sorted, int keys) {
    long ordered = 0;
    long sum = 0;
    while (sorted.hasNext()) {
      UnsafeRow row = (UnsafeRow) sorted.next();
      long last =
          Platform.getLong(row.getBaseObject(), row.getBaseOffset() + row.getSizeInBytes() - 8);
      boolean isKey = row.getSizeInBytes() > Long.BYTES * (1 + row.numFields());
      ordered = 31 * ordered + row.getLong(keys - 1) + (isKey ? last : 0);
      sum += row.getLong(keys) + last;
    }
    return ordered ^ sum;
  }

  private static final class Rows extends AbstractIterator<UnsafeRow> {
    private final UnsafeRow row;
    private int next;

    Rows(int fields) {
      row = new UnsafeRow(fields);
    }

    @Override
    public boolean hasNext() {
      return next < ends.length;
    }

    @Override
    public UnsafeRow next() {
      int start = next == 0 ? 0 : ends[next - 1];
      row.pointTo(bytes, (long) Platform.BYTE_ARRAY_OFFSET + start, ends[next++] - start);
      return row;
    }
  }
}
