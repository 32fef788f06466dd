package io.railyard.spark.sort.rows;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.Descending$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.InterpretedOrdering;
import org.apache.spark.sql.catalyst.expressions.InterpretedUnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.NullsLast$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Rows and an order for them. The last column is the row's number, so ties can be told apart. */
record Sample(Seq<Attribute> columns, Seq<SortOrder> keys, List<UnsafeRow> rows) {
  private static final String[] TYPES = {
    "BOOLEAN",
    "BYTE",
    "SHORT",
    "INT",
    "LONG",
    "LONG",
    "FLOAT",
    "DOUBLE",
    "DATE",
    "TIME(6)",
    "TIMESTAMP",
    "TIMESTAMP_NTZ",
    "INTERVAL YEAR",
    "INTERVAL DAY TO SECOND",
    "DECIMAL(7, 2)",
    "DECIMAL(18, 0)",
    "DECIMAL(19, 3)",
    "DECIMAL(38, 10)",
    "STRING",
    "STRING",
    "STRING",
    "BINARY",
    "STRING COLLATE UTF8_LCASE",
    "STRING COLLATE UTF8_BINARY_RTRIM",
    "ARRAY<INT>"
  };

  private static final long[] EDGES = {0, 1, -1, Long.MIN_VALUE, Long.MAX_VALUE, 127, 128, 255};
  private static final double[] FLOATS = {
    0.0,
    -0.0,
    Double.NaN,
    Double.longBitsToDouble(-1),
    Double.POSITIVE_INFINITY,
    Double.NEGATIVE_INFINITY,
    Double.MIN_VALUE,
    -Double.MIN_VALUE,
    Double.MAX_VALUE,
    1,
    -1
  };

  static Sample random(Random random) {
    // Sometimes the keys' null bits are in a later word.
    int padding = random.nextInt(10) == 0 ? 62 : 0;
    int width = 1 + random.nextInt(6);
    StructType schema = new StructType();
    List<Supplier<Object>> makers = new ArrayList<>();
    for (int column = 0; column < padding + width; column++) {
      DataType type =
          DataType.fromDDL(column < padding ? "INT" : TYPES[random.nextInt(TYPES.length)]);
      int nulls = random.nextBoolean() ? 0 : 1 << random.nextInt(8);
      Supplier<Object> values = repeating(random, values(random, type));
      schema = schema.add("c" + column, type, nulls > 0 || random.nextBoolean());
      makers.add(() -> random.nextInt(128) < nulls ? null : values.get());
    }
    Seq<Attribute> columns = attributes(schema);
    List<SortOrder> keys = new ArrayList<>();
    for (int left = 1 + random.nextInt(width); left > 0; left--) {
      Expression key = columns.apply(padding + random.nextInt(width));
      key =
          switch (random.nextInt(12)) {
            case 0 -> new IsNull(key);
            case 1 -> new Coalesce(seq(List.of(key, key)));
            default -> key;
          };
      keys.add(order(key, random.nextBoolean(), random.nextBoolean()));
    }
    return of(
        columns,
        keys,
        random.nextInt(4) == 0 ? random.nextInt(40) : random.nextInt(3000),
        row -> makers.stream().map(Supplier::get).toArray());
  }

  /** Ascending by one column of that type. */
  static Sample of(String type, int count, IntFunction<Object> key) {
    return of(StructType.fromDDL("key " + type), count, key);
  }

  /** Ascending by the first column. The others are null. */
  static Sample of(StructType schema, int count, IntFunction<Object> key) {
    Seq<Attribute> columns = attributes(schema);
    List<SortOrder> keys = List.of(order(columns.head(), false, true));
    return of(columns, keys, count, row -> new Object[] {key.apply(row)});
  }

  private static Sample of(
      Seq<Attribute> columns, List<SortOrder> keys, int count, IntFunction<Object[]> values) {
    List<Expression> fields = new ArrayList<>();
    for (int column = 0; column < columns.length(); column++) {
      fields.add(new BoundReference(column, columns.apply(column).dataType(), true));
    }
    UnsafeProjection writer = InterpretedUnsafeProjection.createProjection(seq(fields));
    List<UnsafeRow> rows = new ArrayList<>();
    for (int row = 0; row < count; row++) {
      Object[] all = Arrays.copyOf(values.apply(row), fields.size());
      all[all.length - 1] = row;
      rows.add(writer.apply(new GenericInternalRow(all)).copy());
    }
    return new Sample(columns, seq(keys), rows);
  }

  private static Seq<Attribute> attributes(StructType schema) {
    return seq(
        List.copyOf(
            CollectionConverters.asJava(DataTypeUtils.toAttributes(schema.add("row", "INT")))));
  }

  private static SortOrder order(Expression key, boolean descending, boolean nullsFirst) {
    return new SortOrder(
        key,
        descending ? Descending$.MODULE$ : Ascending$.MODULE$,
        nullsFirst ? NullsFirst$.MODULE$ : NullsLast$.MODULE$,
        seq(List.of()));
  }

  private static <T> Seq<T> seq(List<T> list) {
    return CollectionConverters.asScala(list).toList();
  }

  /** Mostly few values, so that later keys decide. */
  private static Supplier<Object> repeating(Random random, Supplier<Object> values) {
    if (random.nextInt(4) == 0) {
      return values;
    }
    Object[] few =
        Stream.generate(values).limit(1 + random.nextInt(1 << random.nextInt(8))).toArray();
    return () -> few[random.nextInt(few.length)];
  }

  private static Supplier<Object> values(Random random, DataType type) {
    long base = random.nextBoolean() ? 0 : random.nextLong();
    int narrowing = random.nextInt(64);
    int step = random.nextBoolean() ? 0 : random.nextInt(20);
    boolean edgy = random.nextInt(3) == 0;
    // Some are close to an edge or to each other, and differ only in bits that are dropped at
    // first.
    LongSupplier number =
        () ->
            edgy && random.nextInt(8) == 0
                ? EDGES[random.nextInt(EDGES.length)] ^ random.nextInt(3)
                : base + (random.nextLong() >> narrowing << step);
    DoubleSupplier real =
        () ->
            random.nextInt(4) == 0
                ? FLOATS[random.nextInt(FLOATS.length)]
                : edgy ? Double.longBitsToDouble(number.getAsLong()) : number.getAsLong() / 100.0;
    if (type instanceof DecimalType decimal) {
      BigInteger limit = BigInteger.TEN.pow(decimal.precision());
      return () -> {
        BigInteger unscaled =
            BigInteger.valueOf(number.getAsLong())
                .shiftLeft(random.nextInt(3) * step * 3 / 2)
                .add(BigInteger.valueOf(random.nextInt(2)))
                .remainder(limit);
        return Decimal.apply(
            new BigDecimal(unscaled, decimal.scale()), decimal.precision(), decimal.scale());
      };
    }
    Supplier<byte[]> bytes = strings(random, !type.typeName().equals("binary"));
    return switch (type.typeName().split("[ (]", 2)[0]) {
      case "boolean" -> random::nextBoolean;
      case "byte" -> () -> (byte) number.getAsLong();
      case "short" -> () -> (short) number.getAsLong();
      case "float" -> () -> (float) real.getAsDouble();
      case "double" -> real::getAsDouble;
      case "binary" -> bytes::get;
      case "string" -> () -> UTF8String.fromBytes(bytes.get());
      case "array" -> () -> new GenericArrayData(random.ints(random.nextInt(3), 0, 3).toArray());
      default ->
          type.defaultSize() == Integer.BYTES ? () -> (int) number.getAsLong() : number::getAsLong;
    };
  }

  /** Pieces of one stem, with endings from few letters. One of those is a zero, as padding is. */
  private static Supplier<byte[]> strings(Random random, boolean text) {
    String letters = "\0 aAb\177\u00e9\u00ff".substring(random.nextInt(3), 4 + random.nextInt(5));
    IntFunction<String> word =
        length ->
            random
                .ints(length, 0, letters.length())
                .mapToObj(at -> letters.substring(at, at + 1))
                .collect(Collectors.joining());
    String stem = word.apply(random.nextInt(1 << random.nextInt(8)));
    int cut = random.nextBoolean() ? 0 : random.nextInt(stem.length() + 1);
    int longest = random.nextInt(20);
    return () ->
        (stem.substring(0, stem.length() - random.nextInt(cut + 1))
                + word.apply(random.nextInt(longest + 1)))
            .getBytes(text ? UTF_8 : ISO_8859_1);
  }

  RowOrder order() {
    return new RowOrder(keys, columns);
  }

  /** By Spark's interpreted ordering, which shares no code with the sort or with its fallback. */
  List<UnsafeRow> sorted() {
    Comparator<InternalRow> ordering = new InterpretedOrdering(keys, columns);
    return rows.stream().sorted(ordering).toList();
  }
}
