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
 * SQL's rows, pointing into the buffer that they were decompressed to, or that their batch of
 * columns was decoded to. As with Spark's own deserializer there is one reused row, which stays
 * intact until the next call of {@link #next}.
 */
public final class RowIterator extends AbstractIterator<Tuple2<Object, Object>> {
  private static final int BUFFER = 64 << 10;

  /** The buffers grow from this, since each of many tiny blocks may have an iterator. */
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
   * Unless it reuses buffers, the bytes of every row that is not in a batch stay intact for good.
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
        take();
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

  private void take() throws IOException {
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

  /** Stops at the length of a row or a batch. What does not fit the buffer is read later. */
  private boolean findNext() throws IOException {
    if (!holdsNext()) {
      changeBuffers();
    }
    if (!fill(position + Integer.BYTES)) {
      ended = true;
      if (limit == position) {
        return false;
      }
      throw cut();
    }
    int size = BatchFormat.prefix(buffer, position);
    if (BatchFormat.isMark(size)) {
      position += Integer.BYTES;
      if (!fill(position + Integer.BYTES)) {
        throw cut();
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
      throw cut();
    }
    nextSize = size;
    return true;
  }

  /** Whether a whole batch is next, or the start of anything that no buffer would hold. */
  private boolean holdsNext() {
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

  /** The caller may still be using the row in this one. */
  private void changeBuffers() {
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
   * A row that no buffer holds takes the place of the last such row, so only one is ever on the
   * heap. Its array grows as bytes really arrive, so a wrong length cannot exhaust the heap.
   */
  private void readLarge(int size) throws IOException {
    int filled = limit - position;
    if (large.length < size || !reusesBuffers) {
      // Both references to the old array go before the new one is made.
      row.pointTo(buffer, 0);
      large = new byte[0];
      large = new byte[room(filled, size)];
    }
    System.arraycopy(buffer, position, large, 0, filled);
    position = limit;
    while (filled < size) {
      large = filled < large.length ? large : Arrays.copyOf(large, room(filled, size));
      int count = in.read(large, filled, Math.min(size, large.length) - filled);
      if (count < 0) {
        throw cut();
      }
      filled += count;
    }
  }

  /** The steps end at {@code size}, and the array before the last is a small part of that. */
  private static int room(int filled, int size) {
    int room = size;
    while (room / GROWTH > Math.max(filled, BUFFER)) {
      room /= GROWTH;
    }
    return room;
  }

  private static IOException cut() {
    return new IOException("the input ends inside a row or a batch of columns");
  }
}
