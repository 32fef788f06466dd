package io.railyard.spark.sort.rows;

import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Reads one key from a range of a buffer's rows, as numbers whose ascending order is the sort's
 * order.
 */
final class KeyReader {
  /**
   * Describes the numbers that were read from a range of rows.
   *
   * @param zeros how many low bits they all share
   * @param bits how many bits above those are needed to tell the numbers apart, after subtracting
   *     {@code least}
   * @param exact whether equal numbers mean equal keys
   */
  record ValueRange(long least, int zeros, int bits, boolean hasNulls, boolean exact) {}

  private final RowBuffer rows;
  private final KeyType type;
  private final long flip;
  private final @Nullable UnsafeProjection projection;
  private final UnsafeRow view;
  private final int nullWord;
  private final long nullBit;
  private final long slot;

  KeyReader(Key key, RowBuffer rows) {
    this.rows = rows;
    type = key.type();
    flip = key.descending() ? -1 : 0;
    view = new UnsafeRow(key.input().length());
    int column = key.column();
    projection = column < 0 ? key.newProjection() : null;
    int field = Math.max(column, 0);
    nullWord = field / Long.SIZE * Long.BYTES;
    // Like Spark's comparator, ignore the null bit of a column that is not nullable.
    nullBit = column < 0 || key.input().apply(column).nullable() ? 1L << (field % Long.SIZE) : 0;
    slot =
        UnsafeRow.calculateBitSetWidthInBytes(column < 0 ? 1 : view.numFields())
            + (long) field * Long.BYTES;
  }

  /**
   * Writes each row's number to the scratch array. If a row's key is null, it sets the sign bit of
   * the row's entry instead.
   */
  ValueRange read(int from, int to) {
    int skipped = type == KeyType.BYTES ? sharedBytes(from, to) : 0;
    EntryArray entries = rows.entries();
    RowAddresses addresses = rows.addresses();
    EntryArray numbers = rows.scratch();
    long least = Long.MAX_VALUE;
    long most = Long.MIN_VALUE;
    long anyOne = 0;
    long anyZero = 0;
    boolean hasNulls = false;
    for (int at = from; at < to; at++) {
      long entry = entries.get(at);
      Object base = addresses.base(entry);
      long row = addresses.offset(entry);
      if (projection != null) {
        UnsafeRow key = projection.apply(rows.addresses().point(view, entry));
        base = key.getBaseObject();
        row = key.getBaseOffset();
      }
      if (isNull(base, row)) {
        entries.set(at, entry | Long.MIN_VALUE);
        hasNulls = true;
        continue;
      }
      long plain = type.read(base, row, row + slot, skipped);
      anyOne |= plain;
      anyZero |= ~plain;
      long number = plain ^ flip;
      least = Math.min(least, number);
      most = Math.max(most, number);
      numbers.set(at, number);
    }
    boolean exact = type != KeyType.BYTES || (anyOne & 0xFF) <= KeyType.PREFIX_BYTES;
    if (least >= most) {
      return new ValueRange(least, 0, 0, hasNulls, exact);
    }
    int zeros = Long.numberOfTrailingZeros(anyOne & anyZero);
    return new ValueRange(least, zeros, RowBuffer.bitLength(most - least) - zeros, hasNulls, exact);
  }

  /** Returns the length of the prefix that all strings in the range have in common. */
  private int sharedBytes(int from, int to) {
    EntryArray entries = rows.entries();
    RowAddresses addresses = rows.addresses();
    Object firstBase = null;
    long first = 0;
    int shared = -1;
    for (int at = from; at < to && shared != 0; at++) {
      long entry = entries.get(at);
      Object base = addresses.base(entry);
      long row = addresses.offset(entry);
      if (projection != null) {
        UnsafeRow key = projection.apply(rows.addresses().point(view, entry));
        key = shared < 0 ? key.copy() : key;
        base = key.getBaseObject();
        row = key.getBaseOffset();
      }
      if (!isNull(base, row)) {
        long field = Platform.getLong(base, row + slot);
        long start = KeyType.start(row, field);
        if (shared < 0) {
          firstBase = base;
          first = start;
          shared = (int) field;
        } else {
          shared = mismatch(firstBase, first, base, start, Math.min(shared, (int) field));
        }
      }
    }
    return Math.max(shared, 0);
  }

  private static int mismatch(
      @Nullable Object base, long start, @Nullable Object otherBase, long other, int length) {
    for (int at = 0, step; at < length; at += step) {
      step = Math.min(length - at, Long.BYTES);
      long differs =
          KeyType.bytes(base, start + at, step) ^ KeyType.bytes(otherBase, other + at, step);
      if (differs != 0) {
        return at + Long.numberOfLeadingZeros(differs) / Byte.SIZE;
      }
    }
    return length;
  }

  private boolean isNull(@Nullable Object base, long row) {
    return (Platform.getLong(base, row + nullWord) & nullBit) != 0;
  }
}
