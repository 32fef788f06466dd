package io.railyard.spark.codec;

import io.railyard.spark.columns.BatchDecoder;
import io.railyard.spark.columns.BatchFormat;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.NoSuchElementException;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/**
 * Iterates over SQL rows without copying them: a row points into the buffer that it was
 * decompressed to, or that its batch of columns was decoded to. As in Spark's own deserializer, one
 * row object is reused, and is valid until the next call of {@link #next}.
 */
public final class RowIterator extends AbstractIterator<Tuple2<Object, Object>> {
  private static final int BUFFER = 64 << 10;

  /**
   * The initial buffer size. It is small because each of many tiny blocks may have its own
   * iterator.
   */
  private static final int FIRST_BUFFER = 4 << 10;

  private static final int GROWTH = 32;
  private static final int MAX_ARRAY = Integer.MAX_VALUE - 8;

  private final InputStream in;
  private final Function<IOException, RuntimeException> failure;
  private final UnsafeRow row;
  private final Tuple2<Object, Object> record;
  private final boolean reusesBuffers;
  private final int minSize;
  private final BatchDecoder batch;
  private byte[] buffer = new byte[0];
  private byte[] spare = new byte[0];
  private byte[] large = new byte[0];
  private int position;
  private int limit;
  private int nextSize = -1;
  private boolean batchIsNext;
  private int batchRows;
  private int batchRow;
  private boolean ended;

  public RowIterator(InputStream in, int fields, Function<IOException, RuntimeException> failure) {
    this(in, fields, failure, /* reusesBuffers= */ true);
  }

  /**
   * If {@code reusesBuffers} is false, the bytes of a plain row are never overwritten. Rows decoded
   * from a batch of columns are overwritten either way.
   */
  public RowIterator(
      InputStream in,
      int fields,
      Function<IOException, RuntimeException> failure,
      boolean reusesBuffers) {
    this.reusesBuffers = reusesBuffers;
    this.in = in;
    this.failure = failure;
    row = new UnsafeRow(fields);
    record = new Tuple2<>(0, row);
    minSize = BatchFormat.fixedBytes(fields);
    batch = new BatchDecoder(fields);
  }

  @Override
  public boolean hasNext() {
    if (batchRow < batchRows || nextSize >= 0) {
      return true;
    }
    int available = limit - position - Integer.BYTES;
    if (available >= 0) {
      int size = BatchFormat.prefix(buffer, position);
      if (size >= minSize && size <= available) {
        nextSize = size;
        return true;
      }
    }
    try {
      return !ended && findNext();
    } catch (IOException e) {
      throw failure.apply(e);
    }
  }

  @Override
  public Tuple2<Object, Object> next() {
    if (batchRow == batchRows) {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      try {
        consumeNext();
      } catch (IOException e) {
        throw failure.apply(e);
      }
      if (batchRow == batchRows) {
        return record;
      }
    }
    point(batch.rows(), batch.start(batchRow), batch.length(batchRow));
    batchRow++;
    return record;
  }

  private void consumeNext() throws IOException {
    int size = nextSize;
    nextSize = -1;
    position += Integer.BYTES;
    byte[] bytes = buffer;
    int start = position;
    if (size <= limit - position) {
      position += size;
    } else {
      readLarge(size);
      bytes = large;
      start = 0;
    }
    if (batchIsNext) {
      batchIsNext = false;
      batchRows = batch.decode(bytes, start, size);
      batchRow = 0;
    } else {
      point(bytes, start, size);
    }
  }

  private void point(byte[] bytes, int start, int size) {
    row.pointTo(bytes, (long) Platform.BYTE_ARRAY_OFFSET + start, size);
  }

  /**
   * Advances to the length prefix of the next row or batch, and returns false at the end of the
   * input. A row or batch that does not fit the buffer is read later, by {@link #readLarge}.
   */
  private boolean findNext() throws IOException {
    if (!canKeepBuffer()) {
      swapBuffers();
    }
    if (!fill(position + Integer.BYTES)) {
      ended = true;
      if (limit == position) {
        return false;
      }
      throw truncated();
    }
    int size = BatchFormat.prefix(buffer, position);
    if (BatchFormat.isMark(size)) {
      position += Integer.BYTES;
      if (!fill(position + Integer.BYTES)) {
        throw truncated();
      }
      int mark = size;
      size = BatchFormat.prefix(buffer, position);
      BatchDecoder.checkHeader(mark, size);
      batchIsNext = true;
    } else if (size < minSize || size > MAX_ARRAY) {
      throw new IOException(
          "a row of " + size + " bytes, where at least " + minSize + " are needed");
    }
    if (size <= buffer.length - position - Integer.BYTES
        && !fill(position + Integer.BYTES + size)) {
      throw truncated();
    }
    nextSize = size;
    return true;
  }

  /**
   * Whether the current buffer can stay in use: the next batch is already whole in it, or the next
   * row or batch is too large for any buffer.
   */
  private boolean canKeepBuffer() {
    int available = limit - position - 2 * Integer.BYTES;
    if (available < 0) {
      return false;
    }
    int size = BatchFormat.prefix(buffer, position);
    if (BatchFormat.isMark(size)) {
      size = BatchFormat.prefix(buffer, position + Integer.BYTES);
    }
    return size <= available || size > BUFFER;
  }

  /**
   * Moves the unread bytes to another buffer, since the caller may still be using a row in the
   * current buffer.
   */
  private void swapBuffers() {
    int kept = limit - position;
    int room = Math.min(BUFFER, Math.max(FIRST_BUFFER, 4 * limit));
    byte[] next = spare.length < kept + room / 2 ? new byte[kept + room] : spare;
    System.arraycopy(buffer, position, next, 0, kept);
    spare = reusesBuffers ? buffer : spare;
    buffer = next;
    position = 0;
    limit = kept;
  }

  private boolean fill(int needed) throws IOException {
    while (limit < needed) {
      int count = in.read(buffer, limit, buffer.length - limit);
      if (count < 0) {
        return false;
      }
      limit += count;
    }
    return true;
  }

  /**
   * Reads a row or batch that does not fit the buffer. It replaces the previous such row, so the
   * iterator holds only one at a time. The array grows only as bytes arrive, so a corrupt length
   * cannot exhaust the heap.
   */
  private void readLarge(int size) throws IOException {
    int filled = limit - position;
    if (large.length < size || !reusesBuffers) {
      // Drop both references to the old array before allocating the new one.
      row.pointTo(buffer, 0);
      large = new byte[0];
      large = new byte[nextCapacity(filled, size)];
    }
    System.arraycopy(buffer, position, large, 0, filled);
    position = limit;
    while (filled < size) {
      large = filled < large.length ? large : Arrays.copyOf(large, nextCapacity(filled, size));
      int count = in.read(large, filled, Math.min(size, large.length) - filled);
      if (count < 0) {
        throw truncated();
      }
      filled += count;
    }
  }

  /**
   * Returns the next length for a large row's array. The lengths are {@code size} divided by powers
   * of {@link #GROWTH}, so the last is exact and the one before it is much smaller.
   */
  private static int nextCapacity(int filled, int size) {
    int room = size;
    while (room / GROWTH > Math.max(filled, BUFFER)) {
      room /= GROWTH;
    }
    return room;
  }

  private static IOException truncated() {
    return new IOException("the input ends inside a row or a batch of columns");
  }
}
