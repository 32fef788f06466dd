package io.railyard.spark.sort.rows;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.types.PhysicalDataType;
import org.apache.spark.sql.catalyst.types.PhysicalIntegerType;
import org.apache.spark.sql.catalyst.types.PhysicalLongType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** How a field of a row becomes a signed number that has the order which Spark gives the field. */
enum KeyType {
  BYTE,
  SHORT,
  INT,
  LONG,
  FLOAT,
  DOUBLE,
  /** The upper 64 of a wide decimal's 128 bits. */
  HIGH,
  LOW,
  /** Unsigned, and read {@link #STEP} at a time. */
  BYTES;

  /** The last byte of a word says how many of the others count, or that more follow. */
  static final int STEP = 7;

  /** A default string equals no string that has a collation. */
  private static final Map<DataType, KeyType> SIMPLE =
      Map.of(
          DataTypes.BooleanType, BYTE,
          DataTypes.ByteType, BYTE,
          DataTypes.ShortType, SHORT,
          DataTypes.FloatType, FLOAT,
          DataTypes.DoubleType, DOUBLE,
          DataTypes.StringType, BYTES,
          DataTypes.BinaryType, BYTES);

  /** The parts of such a key, or none if only Spark's comparator knows its order. */
  static List<KeyType> of(DataType type) {
    if (type instanceof DecimalType decimal) {
      return decimal.precision() > Decimal.MAX_LONG_DIGITS() ? List.of(HIGH, LOW) : List.of(LONG);
    }
    // Dates, times and intervals are among these.
    PhysicalDataType stored = PhysicalDataType.apply(type);
    if (stored instanceof PhysicalIntegerType || stored instanceof PhysicalLongType) {
      return List.of(stored instanceof PhysicalLongType ? LONG : INT);
    }
    return Stream.ofNullable(SIMPLE.get(type)).toList();
  }

  /**
   * Reads the field that is not null at offset {@code slot}, of the row at offset {@code row}.
   *
   * @param skipped leading bytes of {@link #BYTES} to pass over, which the field must have
   */
  long read(@Nullable Object base, long row, long slot, int skipped) {
    long word = Platform.getLong(base, slot);
    return switch (this) {
      case BYTE -> (byte) word;
      case SHORT -> (short) word;
      case INT -> (int) word;
      case LONG -> word;
      case FLOAT -> ordered(Float.intBitsToFloat((int) word));
      case DOUBLE -> ordered(Double.longBitsToDouble(word));
      case HIGH -> signed(base, start(row, word), (int) word, (int) word - Long.BYTES);
      case LOW -> signed(base, start(row, word), (int) word, (int) word) ^ Long.MIN_VALUE;
      case BYTES -> {
        int left = Math.min((int) word - skipped, Long.BYTES);
        yield ((bytes(base, start(row, word) + skipped, left) & ~0xFFL) | left) ^ Long.MIN_VALUE;
      }
    };
  }

  /** The slot of a field of variable length has its place in the row above its length. */
  static long start(long row, long slot) {
    return row + (slot >>> Integer.SIZE);
  }

  /**
   * Up to eight bytes, the first of them highest, with zeros after. The load ends where they end,
   * so it stays inside the row.
   */
  static long bytes(@Nullable Object base, long start, int count) {
    if (count == 0) {
      return 0;
    }
    long word = Long.reverseBytes(Platform.getLong(base, start + count - Long.BYTES));
    return word << (Long.SIZE - Byte.SIZE * count);
  }

  /** All NaNs are one number, above infinity, and the two zeros are equal. */
  private static long ordered(double value) {
    long bits = Double.doubleToLongBits(value);
    return bits < 0 ? -(bits & Long.MAX_VALUE) : bits;
  }

  /** The 64 bits that end before byte {@code end} of a big-endian number in two's complement. */
  private static long signed(@Nullable Object base, long start, int length, int end) {
    long value = length > 0 && Platform.getByte(base, start) < 0 ? -1 : 0;
    for (int at = 0; at < end; at++) {
      value = (value << Byte.SIZE) | (Platform.getByte(base, start + at) & 0xFF);
    }
    return value;
  }
}
