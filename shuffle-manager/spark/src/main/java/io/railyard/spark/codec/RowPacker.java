package io.railyard.spark.codec;

import io.railyard.spark.columns.BatchEncoder;
import io.railyard.spark.columns.BatchFormat;
import io.railyard.transport.util.BulkOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/**
 * Receives a block's rows as Spark's serializer writes them, and writes them as batches of columns
 * wherever that is smaller. All other bytes pass through unchanged. It uses at most a small
 * multiple of {@link BatchFormat#MAX_BYTES} of memory. Not thread-safe.
 */
public final class RowPacker extends BulkOutputStream {
  /**
   * A row stays a plain row unless this many of its size fit in a batch. Fewer rows would gain too
   * little from columns.
   */
  private static final int MIN_ROWS_THAT_FIT = 4;

  /** The buffers for encoding a batch take up to this many times its size. */
  private static final int MEMORY_PER_BATCH_BYTE = 6;

  private static final int MIN_BATCH_BYTES = 16 << 10;

  private static final int MIN_ROWS = 2;

  /** A batch's packed numbers, or its text, get their own LZ4 frame only from this size. */
  private static final int MIN_FRAME_BYTES = 256;

  private final BatchEncoder encoder;
  private final CompressionSampler sampler;
  private final int minRowBytes;
  private OutputStream out = OutputStream.nullOutputStream();
  private byte[] buffer = new byte[Long.BYTES];
  private int[] starts = new int[64];
  private int batchBytes = BatchFormat.MAX_BYTES;
  private int rows;
  private int scanned;
  private int filled;
  private long passThroughBytes;
  private long saved;

  public RowPacker(ShuffleCodec codec, int fields) {
    encoder = new BatchEncoder(fields);
    sampler = new CompressionSampler(codec);
    minRowBytes = BatchFormat.fixedBytes(fields);
  }

  /**
   * Limits the size of later batches so that the buffers take at most about {@code bytes}. Call it
   * between blocks.
   */
  public void limitMemory(long bytes) {
    batchBytes =
        (int)
            Math.max(
                MIN_BATCH_BYTES, Math.min(BatchFormat.MAX_BYTES, bytes / MEMORY_PER_BATCH_BYTE));
  }

  /**
   * Starts writing rows to a stream that a {@link ShuffleCodec.Encoder} began.
   *
   * @param continued how many bytes at the start of the input are the remainder of an earlier row
   */
  public void begin(OutputStream block, long continued) {
    out = block;
    passThroughBytes = continued;
    rows = 0;
    scanned = 0;
    filled = 0;
    saved = 0;
  }

  /**
   * Writes out the buffered bytes, which may end inside a row. Returns an estimate of how many more
   * bytes stock Spark would have written.
   */
  public long end() throws IOException {
    emit();
    out.write(buffer, 0, filled);
    return saved;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    for (int done = 0, step; done < length; done += step) {
      if (passThroughBytes > 0) {
        step = (int) Math.min(passThroughBytes, length - done);
        out.write(bytes, offset + done, step);
        passThroughBytes -= step;
      } else {
        step = Math.min(length - done, batchBytes - filled);
        bufferBytes(bytes, offset + done, step);
      }
    }
  }

  @Override
  public void close() throws IOException {
    sampler.close();
  }

  private void bufferBytes(byte[] bytes, int offset, int length) throws IOException {
    if (buffer.length < filled + length + Long.BYTES) {
      buffer = Arrays.copyOf(buffer, Math.min(2 * (filled + length), batchBytes) + Long.BYTES);
    }
    System.arraycopy(bytes, offset, buffer, filled, length);
    filled += length;
    while (filled - scanned >= Integer.BYTES) {
      int size = BatchFormat.prefix(buffer, scanned);
      if (size < minRowBytes || size > batchBytes / MIN_ROWS_THAT_FIT || size % Long.BYTES != 0) {
        emit();
        passThrough((long) Integer.BYTES + size);
      } else if (size <= filled - scanned - Integer.BYTES) {
        add(size);
      } else {
        break;
      }
    }
    if (filled == batchBytes) {
      emit();
    }
  }

  private void add(int size) throws IOException {
    starts = rows + 1 < starts.length ? starts : Arrays.copyOf(starts, 2 * rows + 2);
    starts[rows++] = scanned + Integer.BYTES;
    scanned += Integer.BYTES + size;
    if (rows == BatchFormat.MAX_ROWS) {
      emit();
    }
  }

  private void passThrough(long length) throws IOException {
    scanned = (int) Math.min(length, filled);
    passThroughBytes = length - scanned;
    out.write(buffer, 0, scanned);
    dropScanned();
  }

  private void emit() throws IOException {
    if (rows < MIN_ROWS || !emitColumns()) {
      out.write(buffer, 0, scanned);
    }
    dropScanned();
  }

  private boolean emitColumns() throws IOException {
    CompressionSampler.Sample sample = sampler.forRowCount(rows);
    if (sample.keepsRows()) {
      return false;
    }
    starts[rows] = scanned + Integer.BYTES;
    encoder.encode(buffer, starts, rows);
    if (sample.isDue(scanned, encoder.length())) {
      sample.measure(
          scanned, to -> to.write(buffer, 0, scanned), encoder.length(), this::writeBatch);
    }
    if (!sample.favoursColumns() || encoder.length() >= scanned) {
      return false;
    }
    writeBatch(out);
    saved += sample.saving(scanned, encoder.length());
    return true;
  }

  /**
   * Writes the encoded batch. LZ4 cannot shrink packed numbers, so they skip its compressor. Any
   * other codec gets the whole batch, since it may still shrink them.
   */
  private void writeBatch(OutputStream block) throws IOException {
    int length = encoder.length();
    int uncompressed = 0;
    if (block instanceof Lz4Output lz4 && encoder.packedLength() >= MIN_FRAME_BYTES) {
      uncompressed =
          length - encoder.packedLength() < MIN_FRAME_BYTES ? length : encoder.packedLength();
      lz4.writeUncompressed(encoder.bytes(), uncompressed);
    }
    block.write(encoder.bytes(), uncompressed, length - uncompressed);
  }

  private void dropScanned() {
    System.arraycopy(buffer, scanned, buffer, 0, filled - scanned);
    filled -= scanned;
    scanned = 0;
    rows = 0;
  }
}
