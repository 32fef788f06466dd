package io.railyard.spark.codec;

import io.railyard.transport.util.BulkOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Compresses some of a map task's batches both as rows and as columns, and compares the sizes. Such
 * a sample decides which form the following batches take, and estimates what stock Spark would have
 * written. A sample applies only to batches with about the same number of rows.
 */
final class CompressionSampler implements Closeable {
  private static final int SAMPLE_INTERVAL = 32;

  /**
   * If a batch's packing ratio differs from the last sample's by more than this factor, the data
   * has changed and is sampled again.
   */
  private static final double MAX_RATIO_CHANGE = 1.5;

  /** Columns must be smaller by a margin, since later batches differ a little from the sample. */
  private static final double MARGIN = 0.97;

  private final ShuffleCodec codec;
  private final Sample[] byRowCount = new Sample[Integer.SIZE];
  private ShuffleCodec.@Nullable Encoder encoder;

  /** Writes a batch in one of its two forms. */
  interface Content {
    void writeTo(OutputStream block) throws IOException;
  }

  CompressionSampler(ShuffleCodec codec) {
    this.codec = codec;
    Arrays.setAll(byRowCount, size -> new Sample());
  }

  Sample forRowCount(int rows) {
    return byRowCount[Integer.numberOfLeadingZeros(rows)];
  }

  @Override
  public void close() throws IOException {
    if (encoder != null) {
      encoder.close();
    }
  }

  private long compressedLength(Content content) throws IOException {
    if (encoder == null) {
      encoder = codec.newEncoder();
    }
    Counter counter = new Counter();
    try (OutputStream block = encoder.begin(counter)) {
      content.writeTo(block);
    }
    return counter.length;
  }

  /**
   * The latest sample for one range of row counts. The lengths that its methods take are those
   * before compression.
   */
  final class Sample {
    private int batchesUntilSample;
    private boolean columnsAreSmaller;
    private double packingRatio;
    private double rowsRatio;
    private double batchRatio;

    /**
     * Counts a batch, and returns true if it can stay as rows without being encoded. Call it once
     * for each batch.
     */
    boolean keepsRows() {
      return --batchesUntilSample > 0 && !columnsAreSmaller;
    }

    boolean isDue(int rowsLength, int batchLength) {
      double change = (double) batchLength / rowsLength / packingRatio;
      return batchesUntilSample <= 0 || change > MAX_RATIO_CHANGE || change < 1 / MAX_RATIO_CHANGE;
    }

    void measure(int rowsLength, Content rows, int batchLength, Content batch) throws IOException {
      double asRows = (double) compressedLength(rows);
      double asBatch = (double) compressedLength(batch);
      batchesUntilSample = SAMPLE_INTERVAL;
      columnsAreSmaller = asBatch < MARGIN * asRows;
      packingRatio = (double) batchLength / rowsLength;
      rowsRatio = asRows / rowsLength;
      batchRatio = asBatch / batchLength;
    }

    boolean favoursColumns() {
      return columnsAreSmaller;
    }

    long saving(int rowsLength, int batchLength) {
      return Math.max(0, Math.round(rowsLength * rowsRatio - batchLength * batchRatio));
    }
  }

  private static final class Counter extends BulkOutputStream {
    long length;

    @Override
    public void write(byte[] bytes, int offset, int count) {
      length += count;
    }
  }
}
