package io.railyard.spark.codec;

import io.railyard.transport.util.BulkOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Now and then, stores one map task's batch both as rows and as columns, and counts the bytes. That
 * decides between the two for the batches that follow, and tells what stock Spark would have
 * stored. Batches are compared only with others of about their number of rows.
 */
final class CompressionSampler implements Closeable {
  private static final int PERIOD = 32;

  /** A batch that packs this much better or worse than the last one tried is of other data. */
  private static final double DRIFT = 1.5;

  /** Columns must win by a margin, since the next batches are not quite the same. */
  private static final double MARGIN = 0.97;

  private final ShuffleCodec codec;
  private final Trial[] bySize = new Trial[Integer.SIZE];
  private ShuffleCodec.@Nullable Encoder encoder;

  /** Writes a batch in one of its two forms. */
  interface Content {
    void writeTo(OutputStream block) throws IOException;
  }

  CompressionSampler(ShuffleCodec codec) {
    this.codec = codec;
    Arrays.setAll(bySize, size -> new Trial());
  }

  Trial of(int rows) {
    return bySize[Integer.numberOfLeadingZeros(rows)];
  }

  @Override
  public void close() throws IOException {
    if (encoder != null) {
      encoder.close();
    }
  }

  private long storedLength(Content content) throws IOException {
    if (encoder == null) {
      encoder = codec.newEncoder();
    }
    Counter counter = new Counter();
    try (OutputStream block = encoder.begin(counter)) {
      content.writeTo(block);
    }
    return counter.length;
  }

  /** The last trial of one size. Lengths are those before the codec. */
  final class Trial {
    private int left;
    private boolean columns;
    private double packing;
    private double rowsRatio;
    private double batchRatio;

    /** Call it once for each batch. */
    boolean keepsRows() {
      return --left > 0 && !columns;
    }

    boolean isDue(int rowsLength, int batchLength) {
      double change = (double) batchLength / rowsLength / packing;
      return left <= 0 || change > DRIFT || change < 1 / DRIFT;
    }

    void run(int rowsLength, Content rows, int batchLength, Content batch) throws IOException {
      double asRows = (double) storedLength(rows);
      double asBatch = (double) storedLength(batch);
      left = PERIOD;
      columns = asBatch < MARGIN * asRows;
      packing = (double) batchLength / rowsLength;
      rowsRatio = asRows / rowsLength;
      batchRatio = asBatch / batchLength;
    }

    boolean favoursColumns() {
      return columns;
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
