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

/**
 * Converts a field of a row to a signed number that sorts in the same order as Spark sorts the
 * field.
 */
enum KeyType {
  BYTE,
  SHORT,
  INT,
  LONG,
  FLOAT,
  DOUBLE,
  /** The upper 64 bits of a 128-bit decimal. {@link #LOW} is the lower 64. */
  HIGH,
  LOW,
  /** A string or binary value, compared as unsigned bytes, {@link #PREFIX_BYTES} at a time. */
  BYTES;

  /**
   * How many bytes of a {@link #BYTES} value go into one number. The number's eighth byte says how
   * many of them are valid, or is 8 if the value has more.
   */
  static final int PREFIX_BYTES = 7;

  /**
   * A string type with another collation does not equal {@code StringType}, so it is not found
   * here.
   */
  private static final Map<DataType, KeyType> SIMPLE =
      Map.of(
          DataTypes.BooleanType, BYTE,
          DataTypes.ByteType, BYTE,
          DataTypes.ShortType, SHORT,
          DataTypes.FloatType, FLOAT,
          DataTypes.DoubleType, DOUBLE,
          DataTypes.StringType, BYTES,
          DataTypes.BinaryType, BYTES);

  /**
   * Returns the key types that make up a key of {@code type}, or an empty list if only Spark's
   * comparator can order it.
   */
  static List<KeyType> of(DataType type) {
    if (type instanceof DecimalType decimal) {
      return decimal.precision() > Decimal.MAX_LONG_DIGITS() ? List.of(HIGH, LOW) : List.of(LONG);
    }
    // Dates, timestamps and intervals are stored as ints or longs too.
    PhysicalDataType stored = PhysicalDataType.apply(type);
    if (stored instanceof PhysicalIntegerType || stored instanceof PhysicalLongType) {
      return List.of(stored instanceof PhysicalLongType ? LONG : INT);
    }
    return Stream.ofNullable(SIMPLE.get(type)).toList();
  }

  /**
   * Reads the field at offset {@code slot}, in the row at offset {@code row}. The field must not be
   * null.
   *
   * @param skipped how many leading bytes of a {@link #BYTES} value to skip, at most its length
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

  /**
   * Returns where a variable-length value starts. Its slot holds the offset within the row in the
   * upper 32 bits, and the length in the lower 32.
   */
  static long start(long row, long slot) {
    return row + (slot >>> Integer.SIZE);
  }

  /**
   * Loads up to eight bytes as a big-endian number, padded on the right with zeros. The 8-byte load
   * ends at the last wanted byte, so it stays inside the row.
   */
  static long bytes(@Nullable Object base, long start, int count) {
    if (count == 0) {
      return 0;
    }
    long word = Long.reverseBytes(Platform.getLong(base, start + count - Long.BYTES));
    return word << (Long.SIZE - Byte.SIZE * count);
  }

  /**
   * Maps a double to a long with the same order. All NaNs are equal and above infinity, and -0.0
   * equals 0.0.
   */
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
