package io.railyard.spark.sort.rows;

import io.railyard.spark.FuzzedRandom;
import io.railyard.spark.LocalSpark;
import org.apache.spark.TaskContext;

/** For {@code integration-tests/fuzz}: rows come out in Spark's order, wherever the sort spills. */
public final class SortFuzzer {
  private static LocalSpark spark;

  private SortFuzzer() {}

  public static void fuzzerInitialize() {
    spark = new LocalSpark("spark.buffer.pageSize=64k");
  }

  public static void fuzzerTestOneInput(byte[] input) {
    spark
        .pairs(1, 1)
        .foreachPartition(
            unused ->
                RowSorterTest.assertSortsARandomSample(new FuzzedRandom(input), TaskContext.get()));
  }

  public static void fuzzerTearDown() {
    spark.close();
  }
}
