package io.railyard.spark.columns;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Decodes a batch into one array of length-prefixed rows, and verifies them against the checksum
 * that was computed before encoding. Whatever its input, it allocates no more than a small multiple
 * of {@link BatchFormat#MAX_BYTES}. Not thread-safe.
 */
public final class BatchDecoder {
  private final int fields;
  private final int nullWords;
  private final int fixedBytes;
  private final NumberDecoder numbers = new NumberDecoder();
  private final BitSet variable = new BitSet();

  /** For each word of null bits, the OR of that word over all rows. */
  private final long[] anyNull;

  private byte[] rows = new byte[0];
  private int count;

  /**
   * Where each row starts. Until {@link #placeRows} has run, it holds each row's length so far
   * instead.
   */
  private int[] starts = new int[0];

  /** The null bits: the first word of every row, then the second word of every row, and so on. */
  private long[] nulls = new long[0];

  private long[] values = new long[0];
  private long[] gaps = new long[0];
  private long[] entries = new long[0];

  /**
   * The slot of each variable-length field in each row. {@link #sources} has the positions of the
   * values in the batch.
   */
  private long[] slots = new long[0];

  private int[] sources = new int[0];

  public BatchDecoder(int fields) {
    this.fields = fields;
    nullWords = BatchFormat.nullWords(fields);
    fixedBytes = BatchFormat.fixedBytes(fields);
    anyNull = new long[nullWords];
  }

  /** Throws if the mark or the length is not valid for a batch of this version. */
  public static void checkHeader(int mark, int length) throws IOException {
    if (mark >>> Byte.SIZE == BatchFormat.MARK >>> Byte.SIZE && mark != BatchFormat.MARK) {
      throw new IOException(
          "a batch of columns has version %d, and this Railyard reads version %d"
              .formatted(mark & 0xFF, BatchFormat.VERSION));
    }
    if (mark != BatchFormat.MARK
        || length < BatchFormat.TRAILER
        || length > BatchFormat.MAX_BYTES) {
      throw new IOException("neither a row nor a batch of columns starts here");
    }
  }

  /**
   * Decodes the bytes after a header that has passed {@link #checkHeader}, and returns the number
   * of rows.
   *
   * @throws EncodingFaultException if the bytes are intact but do not decode to the original rows
   */
  public int decode(byte[] bytes, int offset, int length) throws IOException {
    int trailer = offset + length - BatchFormat.TRAILER;
    ByteBuffer batch = ByteBuffer.wrap(bytes).position(trailer);
    int textLength = batch.getInt();
    int rowsChecksum = batch.getInt();
    if (batch.getInt() != BatchFormat.checksum(bytes, offset, length - Integer.BYTES)) {
      throw new IOException("a batch of columns does not match its checksum");
    }
    try {
      readBatch(bytes, offset, trailer, textLength);
    } catch (IOException | RuntimeException e) {
      throw new EncodingFaultException("cannot be decoded: " + e.getMessage(), e);
    }
    if (rowsChecksum != BatchFormat.checksum(rows, 0, starts[count] - Integer.BYTES)) {
      throw new EncodingFaultException("decodes to other rows than the map task wrote", null);
    }
    return count;
  }

  /** Valid until the next batch is decoded. */
  public byte[] rows() {
    return rows;
  }

  public int start(int row) {
    return starts[row];
  }

  public int length(int row) {
    return starts[row + 1] - Integer.BYTES - starts[row];
  }

  private void readBatch(byte[] bytes, int offset, int trailer, int textLength) throws IOException {
    int textStart = trailer - ByteReader.within(textLength, trailer - offset);
    ByteReader in = new ByteReader(bytes, offset, textStart);
    ByteReader text = new ByteReader(bytes, textStart, trailer);
    long written = in.unsigned();
    if (written != fields) {
      throw ByteReader.malformed("it has " + written + " fields, and not " + fields);
    }
    count = in.count(BatchFormat.MAX_ROWS);
    int rowBytes = in.count(BatchFormat.MAX_BYTES - Integer.BYTES * count);
    if (count == 0 || (long) count * fixedBytes > rowBytes) {
      throw ByteReader.malformed(count + " rows cannot take " + rowBytes + " bytes");
    }
    readRows(in, text, rowBytes);
    if (in.hasMore() || text.hasMore()) {
      throw ByteReader.malformed("bytes are left over");
    }
  }

  private void readRows(ByteReader in, ByteReader text, int rowBytes) throws IOException {
    values = ByteArrays.atLeast(values, count);
    starts = ByteArrays.atLeast(starts, count + 1);
    Arrays.fill(starts, 0, count, fixedBytes);
    readNulls(in);
    variable.clear();
    boolean hasTails = rowBytes > count * fixedBytes;
    if (hasTails) {
      readTails(in, text);
    }
    placeRows(rowBytes + Integer.BYTES * count, hasTails);
    if (hasTails) {
      fillTails(in.bytes());
    }
    for (int word = 0; word < nullWords; word++) {
      scatter(nulls, word * count, word);
    }
    for (int field = variable.nextClearBit(0); field < fields; ) {
      readNumbers(in, field);
      field = variable.nextClearBit(field + 1);
    }
  }

  private void readNulls(ByteReader in) throws IOException {
    nulls = ByteArrays.atLeast(nulls, nullWords * count);
    for (int word = 0; word < nullWords; word++) {
      numbers.read(in, values, count);
      System.arraycopy(values, 0, nulls, word * count, count);
      long any = 0;
      for (int row = 0; row < count; row++) {
        any |= values[row];
      }
      anyNull[word] = any;
    }
  }

  private int nullBit(int row, int field) {
    return (int) (nulls[field / Long.SIZE * count + row] >>> field) & 1;
  }

  private int countNotNull(int field) {
    int kept = count;
    for (int row = 0; row < count; row++) {
      kept -= nullBit(row, field);
    }
    return kept;
  }

  private void readNumbers(ByteReader in, int field) throws IOException {
    if (((anyNull[field / Long.SIZE] >>> field) & 1) == 0 || in.count(1) == 0) {
      numbers.read(in, values, count);
      scatter(values, 0, nullWords + field);
      return;
    }
    numbers.read(in, values, countNotNull(field));
    int offset = Long.BYTES * (nullWords + field);
    for (int row = 0, next = 0; row < count; row++) {
      int isNull = nullBit(row, field);
      ByteArrays.put(rows, starts[row] + offset, values[next] & (isNull - 1L));
      next += 1 - isNull;
    }
  }

  private void scatter(long[] words, int from, int index) {
    int offset = Long.BYTES * index;
    for (int row = 0; row < count; row++) {
      ByteArrays.put(rows, starts[row] + offset, words[from + row]);
    }
  }

  /**
   * Reads the variable-length fields. Any bytes of a row after its last such field are treated as
   * one more field, which has no slot.
   */
  private void readTails(ByteReader in, ByteReader text) throws IOException {
    gaps = ByteArrays.atLeast(gaps, count);
    int first = 0;
    for (int code; (code = in.count(2 * fields + 1)) != 0; first += count) {
      int field = code / 2 - 1;
      if (field < variable.length()) {
        throw ByteReader.malformed("its fields are out of order");
      }
      variable.set(field);
      int skips = code % 2;
      int kept = skips == 0 ? count : countNotNull(field);
      numbers.read(in, gaps, kept);
      readStrings(in, text, kept, first);
      for (int row = 0, next = 0; row < count; row++) {
        if ((skips & nullBit(row, field)) == 0) {
          int gap = Long.BYTES * ByteReader.within(gaps[next], BatchFormat.MAX_BYTES);
          assign(first, row, gap, values[next++]);
        } else {
          slots[first + row] = 0;
        }
      }
    }
    if (in.count(1) == 1) {
      variable.set(fields);
      readStrings(in, text, count, first);
      for (int row = 0; row < count; row++) {
        assign(first, row, 0, values[row]);
      }
    }
  }

  /** Places a value at the current end of its row, and extends the row's length. */
  private void assign(int first, int row, int gap, long value) throws IOException {
    int offset = starts[row] + gap;
    starts[row] =
        ByteReader.within((long) offset + ByteArrays.padded((int) value), BatchFormat.MAX_BYTES);
    slots[first + row] = ((long) offset << Integer.SIZE) | (int) value;
    sources[first + row] = (int) (value >>> Integer.SIZE);
  }

  /**
   * Reads one field's strings into {@link #values}, each as its position in the batch (upper 32
   * bits) and its size (lower 32 bits).
   */
  private void readStrings(ByteReader in, ByteReader text, int kept, int first) throws IOException {
    if (slots.length < first + count) {
      slots = Arrays.copyOf(slots, ByteArrays.roomFor(first + count));
      sources = Arrays.copyOf(sources, slots.length);
    }
    int distinct = in.count(kept);
    entries = ByteArrays.atLeast(entries, distinct);
    long[] listed = distinct > 0 ? entries : values;
    int size = distinct > 0 ? distinct : kept;
    numbers.read(in, listed, size);
    for (int i = 0; i < size; i++) {
      listed[i] |= (long) text.take(listed[i]) << Integer.SIZE;
    }
    if (distinct > 0) {
      numbers.read(in, values, kept);
      for (int i = 0; i < kept; i++) {
        values[i] = entries[ByteReader.within(values[i], distinct - 1)];
      }
    }
  }

  /**
   * Writes each row's length prefix, and replaces the lengths in {@link #starts} with positions. If
   * rows have tails, a reused array is cleared first, since padding must be zero.
   */
  private void placeRows(int total, boolean hasTails) throws IOException {
    if (rows.length < total) {
      rows = new byte[Math.min(ByteArrays.roomFor(total), BatchFormat.MAX_BYTES)];
    } else if (hasTails) {
      Arrays.fill(rows, 0, total, (byte) 0);
    }
    byte[] target = rows;
    int end = 0;
    int row = 0;
    for (; row < count && end <= total - Integer.BYTES; row++) {
      int length = starts[row];
      BatchFormat.putPrefix(target, end, length);
      starts[row] = end + Integer.BYTES;
      end += Integer.BYTES + length;
    }
    starts[count] = end + Integer.BYTES;
    if (row < count || end != total) {
      throw ByteReader.malformed("its rows do not take " + total + " bytes");
    }
  }

  private void fillTails(byte[] batch) {
    for (int field = -1, first = 0; (field = variable.nextSetBit(field + 1)) >= 0; first += count) {
      for (int row = 0; row < count; row++) {
        long slot = slots[first + row];
        int target = starts[row] + (int) (slot >>> Integer.SIZE);
        int size = (int) slot;
        if (size > Long.BYTES) {
          System.arraycopy(batch, sources[first + row], rows, target, size);
        } else if (size > 0) {
          ByteArrays.put(
              rows, target, ByteArrays.first(ByteArrays.get(batch, sources[first + row]), size));
        }
      }
      if (field < fields) {
        scatter(slots, first, nullWords + field);
      }
    }
  }
}
