package io.railyard.spark.write;

import io.railyard.spark.codec.RowPacker;
import io.railyard.spark.codec.ShuffleCodec;
import io.railyard.spark.columns.BatchFormat;
import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.metrics.ExecutorReport;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Map;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Encodes one map task's buffered partitions, for its spills and for its output alike. */
final class BlockEncoder implements Closeable {
  private final ShuffleCodec.Encoder encoder;
  private final @Nullable RowPacker packer;
  private final long[] saved;
  private final LongSupplier heapBytes;
  private long rowBytes;
  private long nextLimitAt;

  /**
   * Makes the encoder of one map task.
   *
   * @param rows null unless the records are SQL's
   * @param heapBytes how much heap its buffers may take at the moment
   */
  BlockEncoder(
      ShuffleCodec codec,
      SparkCompat.@Nullable RowFormat rows,
      int partitions,
      LongSupplier heapBytes) {
    this.heapBytes = heapBytes;
    encoder = codec.newEncoder();
    packer = rows != null && rows.columns() ? new RowPacker(codec, rows.fields()) : null;
    saved = new long[packer == null ? 0 : partitions];
  }

  /** Closing the result ends the block, and leaves {@code out} open. */
  OutputStream begin(OutputStream out) throws IOException {
    return encoder.begin(out);
  }

  /** Writes a partition's bytes as one whole block, or nothing if it is empty. */
  void writeBlock(PartitionBuffers buffers, int partition, OutputStream out) throws IOException {
    if (!buffers.isEmpty(partition)) {
      try (OutputStream block = begin(out)) {
        write(buffers, partition, block);
      }
    }
  }

  /** Adds a partition's bytes to a block that has been begun. */
  void write(PartitionBuffers buffers, int partition, OutputStream block) throws IOException {
    if (packer == null) {
      buffers.writeTo(partition, block);
      return;
    }
    // Checking the heap for each of a million small blocks would take too long.
    if (rowBytes >= nextLimitAt) {
      packer.limitMemory(heapBytes.getAsLong());
      nextLimitAt = rowBytes + BatchFormat.MAX_BYTES;
    }
    packer.begin(block, buffers.continued(partition));
    rowBytes += buffers.writeTo(partition, packer);
    saved[partition] += packer.end();
  }

  /**
   * Estimates the lengths that the blocks would have on stock Spark, never below their real
   * lengths. Adaptive execution sizes tasks by these lengths, and a task's memory depends on its
   * rows, not on how well they were encoded.
   */
  long[] asOnStock(long[] lengths) {
    long[] reported = lengths.clone();
    for (int partition = 0; partition < saved.length; partition++) {
      reported[partition] += saved[partition];
    }
    return reported;
  }

  /** Returns the encoding's metrics by name, or none unless rows are encoded as columns. */
  Map<String, Long> figures(long storedBytes) {
    return packer == null
        ? Map.of()
        : Map.of(
            ExecutorReport.BEFORE_ENCODING,
            rowBytes,
            ExecutorReport.AFTER_ENCODING,
            storedBytes,
            ExecutorReport.SAVED_BY_ENCODING,
            Arrays.stream(saved).sum());
  }

  @Override
  public void close() throws IOException {
    try (encoder) {
      if (packer != null) {
        packer.close();
      }
    }
  }
}
