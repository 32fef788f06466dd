package io.railyard.spark.codec;

import io.railyard.spark.columns.BatchEncoder;
import io.railyard.spark.columns.BatchFormat;
import io.railyard.transport.util.BulkOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/**
 * Takes a block's rows as Spark's serializer writes them, and passes on batches of columns where
 * those are the smaller. Any other bytes pass unchanged. Its memory is a small multiple of {@link
 * BatchFormat#MAX_BYTES} at most. For one thread.
 */
public final class RowPacker extends BulkOutputStream {
  /** Rows that are larger than this part of a batch would be too few to gain from it. */
  private static final int ROWS_TO_GAIN = 4;

  /** The buffers for encoding a batch take up to this many times its size. */
  private static final int MEMORY_PER_BATCH_BYTE = 6;

  private static final int LEAST_BATCH = 16 << 10;

  private static final int LEAST_ROWS = 2;

  /** A part of a batch that is smaller is not worth a frame of its own. */
  private static final int LEAST_PART = 256;

  private final BatchEncoder encoder;
  private final CompressionSampler trials;
  private final int leastRow;
  private OutputStream out = OutputStream.nullOutputStream();
  private byte[] buffer = new byte[Long.BYTES];
  private int[] starts = new int[64];
  private int batchBytes = BatchFormat.MAX_BYTES;
  private int rows;
  private int scanned;
  private int filled;
  private long passing;
  private long saved;

  public RowPacker(ShuffleCodec codec, int fields) {
    encoder = new BatchEncoder(fields);
    trials = new CompressionSampler(codec);
    leastRow = BatchFormat.fixedBytes(fields);
  }

  /**
   * Sizes later batches so that the buffers take about that much at most. Call it between blocks.
   */
  public void limitMemory(long bytes) {
    batchBytes =
        (int) Math.max(LEAST_BATCH, Math.min(BatchFormat.MAX_BYTES, bytes / MEMORY_PER_BATCH_BYTE));
  }

  /**
   * Starts on rows for a stream that an {@link ShuffleCodec.Encoder} began.
   *
   * @param continued how many of the first bytes belong to a row that began before them
   */
  public void begin(OutputStream block, long continued) {
    out = block;
    passing = continued;
    rows = 0;
    scanned = 0;
    filled = 0;
    saved = 0;
  }

  /** The last row may be unfinished. Returns about how many more bytes stock Spark would store. */
  public long end() throws IOException {
    emit();
    out.write(buffer, 0, filled);
    return saved;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    for (int done = 0, step; done < length; done += step) {
      if (passing > 0) {
        step = (int) Math.min(passing, length - done);
        out.write(bytes, offset + done, step);
        passing -= step;
      } else {
        step = Math.min(length - done, batchBytes - filled);
        take(bytes, offset + done, step);
      }
    }
  }

  @Override
  public void close() throws IOException {
    trials.close();
  }

  private void take(byte[] bytes, int offset, int length) throws IOException {
    if (buffer.length < filled + length + Long.BYTES) {
      buffer = Arrays.copyOf(buffer, Math.min(2 * (filled + length), batchBytes) + Long.BYTES);
    }
    System.arraycopy(bytes, offset, buffer, filled, length);
    filled += length;
    while (filled - scanned >= Integer.BYTES) {
      int size = BatchFormat.prefix(buffer, scanned);
      if (size < leastRow || size > batchBytes / ROWS_TO_GAIN || size % Long.BYTES != 0) {
        emit();
        pass((long) Integer.BYTES + size);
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

  private void pass(long length) throws IOException {
    scanned = (int) Math.min(length, filled);
    passing = length - scanned;
    out.write(buffer, 0, scanned);
    dropScanned();
  }

  private void emit() throws IOException {
    if (rows < LEAST_ROWS || !emitColumns()) {
      out.write(buffer, 0, scanned);
    }
    dropScanned();
  }

  private boolean emitColumns() throws IOException {
    CompressionSampler.Trial trial = trials.of(rows);
    if (trial.keepsRows()) {
      return false;
    }
    starts[rows] = scanned + Integer.BYTES;
    encoder.encode(buffer, starts, rows);
    if (trial.isDue(scanned, encoder.length())) {
      trial.run(scanned, to -> to.write(buffer, 0, scanned), encoder.length(), this::writeBatch);
    }
    if (!trial.favoursColumns() || encoder.length() >= scanned) {
      return false;
    }
    writeBatch(out);
    saved += trial.saving(scanned, encoder.length());
    return true;
  }

  /** LZ4 finds nothing in packed numbers. A stronger codec was chosen to find what it can. */
  private void writeBatch(OutputStream block) throws IOException {
    int length = encoder.length();
    int stored = 0;
    if (block instanceof Lz4Output lz4 && encoder.packedLength() >= LEAST_PART) {
      stored = length - encoder.packedLength() < LEAST_PART ? length : encoder.packedLength();
      lz4.store(encoder.bytes(), stored);
    }
    block.write(encoder.bytes(), stored, length - stored);
  }

  private void dropScanned() {
    System.arraycopy(buffer, scanned, buffer, 0, filled - scanned);
    filled -= scanned;
    scanned = 0;
    rows = 0;
  }
}
