package io.railyard.spark.columns;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Turns rows into a batch of columns. It tells a field of variable length by its slots, which point
 * forward through each row's tail with only zeros between. Any other field is 64-bit numbers, and
 * what is left of the tails is one more string, so a wrong guess costs bytes and nothing else. For
 * one thread.
 */
public final class BatchEncoder {
  private final int fields;
  private final int slots;
  private final int fixedBytes;
  private final ByteWriter out = new ByteWriter();
  private final ByteWriter text = new ByteWriter();
  private final NumberEncoder numbers = new NumberEncoder(out);
  private final StringEncoder strings = new StringEncoder(out, text, numbers);
  private final BitSet variable = new BitSet();

  /** For each word of null bits, those that any row has. */
  private final long[] anyNull;

  private byte[] rows = new byte[0];
  private int[] starts = new int[0];
  private int count;
  private long[] values = new long[0];
  private long[] sizes = new long[0];

  /** For each row, where the values that have been written end. */
  private int[] ends = new int[0];

  /** For each of one field's values, its row and where it starts. */
  private int[] owners = new int[0];

  private int[] places = new int[0];

  public BatchEncoder(int fields) {
    this.fields = fields;
    anyNull = new long[BatchFormat.nullWords(fields)];
    slots = Long.BYTES * anyNull.length;
    fixedBytes = BatchFormat.fixedBytes(fields);
  }

  /**
   * Encodes rows that lie as Spark writes them: whole words, after their length. The array has a
   * word to spare after the last, and the limits of {@link BatchFormat} hold.
   *
   * @param rowStarts where each row starts, and then where one more would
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

  /** The batch is the first {@link #length} of these. */
  public byte[] bytes() {
    return out.bytes();
  }

  public int length() {
    return out.length();
  }

  /** How many bytes at the batch's start are packed already. The rest are worth compressing. */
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

  /** Takes the word at that offset of every row, and returns the bits that any has. */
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
    return ByteArrays.get(rows, starts[row] + slots + Long.BYTES * field);
  }

  /** Nulls are left out, if their slots are all zero. */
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
    gather(slots + Long.BYTES * field);
    numbers.write(values, count);
  }

  private void writeTails() {
    sizes = ByteArrays.atLeast(sizes, count);
    ends = ByteArrays.atLeast(ends, count);
    owners = ByteArrays.atLeast(owners, count);
    places = ByteArrays.atLeast(places, count);
    Arrays.fill(ends, 0, count, fixedBytes);
    for (int field = 0; field < fields; field++) {
      // A null of a wide decimal keeps its place in the tail.
      if ((hasNulls(field) && writeStrings(field, /* skipsNulls= */ true))
          || writeStrings(field, /* skipsNulls= */ false)) {
        variable.set(field);
      }
    }
    out.put(0);
    long any = 0;
    for (int row = 0; row < count; row++) {
      places[row] = starts[row] + ends[row];
      sizes[row] = (long) length(row) - ends[row];
      any |= sizes[row];
    }
    out.put(ByteArrays.isSet(any));
    if (any != 0) {
      strings.write(rows, places, sizes, count);
    }
  }

  /** Returns false, having written nothing, unless every slot points to a value as Spark's do. */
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
      owners[kept] = row;
      places[kept] = starts[row] + offset;
      values[kept] = ((long) offset - ends[row]) / Long.BYTES;
      sizes[kept++] = size;
    }
    if (kept == 0) {
      return false;
    }
    for (int i = 0; i < kept; i++) {
      ends[owners[i]] = places[i] - starts[owners[i]] + ByteArrays.padded((int) sizes[i]);
    }
    out.putUnsigned(2L * (field + 1) + (skipsNulls ? 1 : 0));
    numbers.write(values, kept);
    strings.write(rows, places, sizes, kept);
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
