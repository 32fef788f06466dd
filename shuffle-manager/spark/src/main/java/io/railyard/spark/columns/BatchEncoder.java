package io.railyard.spark.columns;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Encodes rows as a batch of columns, without knowing their schema. Not thread-safe.
 *
 * <p>An {@code UnsafeRow} consists of null bits, an 8-byte slot for each field, and a tail that
 * holds the variable-length values. A field is treated as variable-length if, in every row, its
 * slot points to the next value in the tail, with only zeros before that value. Any other field is
 * treated as 64-bit numbers, and any remaining bytes of the tails as one more string. So a wrong
 * guess makes the batch larger, but loses no data.
 */
public final class BatchEncoder {
  private final int fields;
  private final int slotsOffset;
  private final int fixedBytes;
  private final ByteWriter out = new ByteWriter();
  private final ByteWriter text = new ByteWriter();
  private final NumberEncoder numbers = new NumberEncoder(out);
  private final StringEncoder strings = new StringEncoder(out, text, numbers);
  private final BitSet variable = new BitSet();

  /** For each word of null bits, the OR of that word over all rows. */
  private final long[] anyNull;

  private byte[] rows = new byte[0];
  private int[] starts = new int[0];
  private int count;
  private long[] values = new long[0];
  private long[] sizes = new long[0];

  /** For each row, the offset at which its last encoded value ends. */
  private int[] ends = new int[0];

  /** The row of each value of the current field. {@link #valueStarts} has the positions. */
  private int[] valueRows = new int[0];

  private int[] valueStarts = new int[0];

  public BatchEncoder(int fields) {
    this.fields = fields;
    anyNull = new long[BatchFormat.nullWords(fields)];
    slotsOffset = Long.BYTES * anyNull.length;
    fixedBytes = BatchFormat.fixedBytes(fields);
  }

  /**
   * Encodes rows that are laid out as Spark writes them: a length prefix, then whole 8-byte words.
   * The array must have a spare word after the last row, and the rows must be within the limits of
   * {@link BatchFormat}.
   *
   * @param rowStarts where each row starts, followed by where the next row would start
   */
  public void encode(byte[] bytes, int[] rowStarts, int rowCount) {
    int rowsChecksum =
        BatchFormat.checksum(
            bytes, rowStarts[0] - Integer.BYTES, rowStarts[rowCount] - rowStarts[0]);
    rows = bytes;
    starts = rowStarts;
    count = rowCount;
    values = ByteArrays.atLeast(values, count);
    out.length(0);
    text.length(0);
    out.reserve(BatchFormat.HEADER);
    out.length(BatchFormat.HEADER);
    int rowBytes = starts[count] - starts[0] - Integer.BYTES * count;
    out.putUnsigned(fields);
    out.putUnsigned(count);
    out.putUnsigned(rowBytes);
    for (int word = 0; word < anyNull.length; word++) {
      anyNull[word] = gather(Long.BYTES * word);
      numbers.write(values, count);
    }
    variable.clear();
    if (rowBytes > count * fixedBytes) {
      writeTails();
    }
    for (int field = variable.nextClearBit(0); field < fields; ) {
      writeNumbers(field);
      field = variable.nextClearBit(field + 1);
    }
    finish(rowsChecksum);
  }

  /** Returns an array whose first {@link #length} bytes are the encoded batch. */
  public byte[] bytes() {
    return out.bytes();
  }

  public int length() {
    return out.length();
  }

  /** The length of the batch's bit-packed start. Only the bytes after it are worth compressing. */
  public int packedLength() {
    return out.length() - text.length() - BatchFormat.TRAILER;
  }

  private void finish(int rowsChecksum) {
    out.put(text.bytes(), 0, text.length());
    int end = out.length() + BatchFormat.TRAILER;
    ByteBuffer batch = ByteBuffer.wrap(out.reserve(BatchFormat.TRAILER));
    out.length(end);
    batch.putInt(BatchFormat.MARK).putInt(end - BatchFormat.HEADER);
    batch.position(end - BatchFormat.TRAILER).putInt(text.length()).putInt(rowsChecksum);
    batch.putInt(
        BatchFormat.checksum(
            out.bytes(), BatchFormat.HEADER, batch.position() - BatchFormat.HEADER));
  }

  /**
   * Copies the word at {@code offset} of every row into {@link #values}, and returns the OR of
   * those words.
   */
  private long gather(int offset) {
    long any = 0;
    for (int row = 0; row < count; row++) {
      long word = ByteArrays.get(rows, starts[row] + offset);
      values[row] = word;
      any |= word;
    }
    return any;
  }

  private boolean hasNulls(int field) {
    return ((anyNull[field / Long.SIZE] >>> field) & 1) != 0;
  }

  private long nullBit(int row, int field) {
    return (ByteArrays.get(rows, starts[row] + field / Long.SIZE * Long.BYTES) >>> field) & 1;
  }

  private long slot(int row, int field) {
    return ByteArrays.get(rows, starts[row] + slotsOffset + Long.BYTES * field);
  }

  /**
   * Writes a fixed-length field. Rows where it is null are left out, provided that their slots are
   * all zero.
   */
  private void writeNumbers(int field) {
    if (hasNulls(field)) {
      int kept = 0;
      long stray = 0;
      for (int row = 0; row < count; row++) {
        long slot = slot(row, field);
        long isNull = nullBit(row, field);
        values[kept] = slot;
        kept += 1 - (int) isNull;
        stray |= slot & -isNull;
      }
      out.put(stray == 0 ? 1 : 0);
      if (stray == 0) {
        numbers.write(values, kept);
        return;
      }
    }
    gather(slotsOffset + Long.BYTES * field);
    numbers.write(values, count);
  }

  private void writeTails() {
    sizes = ByteArrays.atLeast(sizes, count);
    ends = ByteArrays.atLeast(ends, count);
    valueRows = ByteArrays.atLeast(valueRows, count);
    valueStarts = ByteArrays.atLeast(valueStarts, count);
    Arrays.fill(ends, 0, count, fixedBytes);
    for (int field = 0; field < fields; field++) {
      // A null decimal of more than 18 digits still has space in the tail, so try with nulls too.
      if ((hasNulls(field) && writeStrings(field, /* skipsNulls= */ true))
          || writeStrings(field, /* skipsNulls= */ false)) {
        variable.set(field);
      }
    }
    out.put(0);
    long any = 0;
    for (int row = 0; row < count; row++) {
      valueStarts[row] = starts[row] + ends[row];
      sizes[row] = (long) length(row) - ends[row];
      any |= sizes[row];
    }
    out.put(ByteArrays.isSet(any));
    if (any != 0) {
      strings.write(rows, valueStarts, sizes, count);
    }
  }

  /**
   * Writes a field as variable-length values. Returns false, having written nothing, unless every
   * slot points to a value laid out as Spark would lay it out.
   */
  private boolean writeStrings(int field, boolean skipsNulls) {
    int kept = 0;
    for (int row = 0; row < count; row++) {
      long slot = slot(row, field);
      if (skipsNulls && nullBit(row, field) != 0) {
        if (slot != 0) {
          return false;
        }
        continue;
      }
      int offset = (int) (slot >>> Integer.SIZE);
      int size = (int) slot;
      if (!isValue(row, offset, size)) {
        return false;
      }
      valueRows[kept] = row;
      valueStarts[kept] = starts[row] + offset;
      values[kept] = ((long) offset - ends[row]) / Long.BYTES;
      sizes[kept++] = size;
    }
    if (kept == 0) {
      return false;
    }
    for (int i = 0; i < kept; i++) {
      ends[valueRows[i]] =
          valueStarts[i] - starts[valueRows[i]] + ByteArrays.padded((int) sizes[i]);
    }
    out.putUnsigned(2L * (field + 1) + (skipsNulls ? 1 : 0));
    numbers.write(values, kept);
    strings.write(rows, valueStarts, sizes, kept);
    return true;
  }

  private boolean isValue(int row, int offset, int size) {
    if (offset < ends[row]
        || offset % Long.BYTES != 0
        || size < 0
        || (long) offset + size > length(row)) {
      return false;
    }
    long stray = 0;
    for (int gap = ends[row]; gap < offset && stray == 0; gap += Long.BYTES) {
      stray = ByteArrays.get(rows, starts[row] + gap);
    }
    int odd = size & (Long.BYTES - 1);
    long padding = ByteArrays.get(rows, starts[row] + offset + size - odd) >>> (Byte.SIZE * odd);
    return (stray | (padding & -ByteArrays.isSet(odd))) == 0;
  }

  private int length(int row) {
    return starts[row + 1] - Integer.BYTES - starts[row];
  }
}
