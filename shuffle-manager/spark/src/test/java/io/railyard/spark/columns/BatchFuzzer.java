package io.railyard.spark.columns;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.railyard.spark.FuzzedRandom;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;

/** For {@code integration-tests/fuzz}: batches go through one encoder and one decoder. */
public final class BatchFuzzer {
  private static final int NULL = 255;

  private BatchFuzzer() {}

  public static void fuzzerTestOneInput(FuzzedDataProvider data) {
    List<Tables> blocks =
        switch (data.consumeInt(0, 3)) {
          case 0 -> ofRawBytes(data);
          case 1 -> generated(new FuzzedRandom(data.consumeRemainingAsBytes()));
          default -> ofSmallValues(data);
        };
    Tables.assertBatchesComeBack(blocks.stream().map(BatchFuzzer::withinLimit).toList());
  }

  /** The encoder's caller keeps both a batch's rows and its bytes within the format's limit. */
  private static Tables withinLimit(Tables block) {
    return block.serialized().length <= BatchFormat.MAX_BYTES / 2
        ? block
        : withinLimit(new Tables(block.fields(), block.rows().subList(0, block.rows().size() / 2)));
  }

  /** Rows that need not be laid out as Spark's are. */
  private static List<Tables> ofRawBytes(FuzzedDataProvider data) {
    int fields = data.consumeInt(0, 3);
    List<Tables> blocks = new ArrayList<>();
    do {
      List<byte[]> rows = new ArrayList<>();
      for (int left = data.consumeInt(1, 16); left > 0; left--) {
        int length = BatchFormat.fixedBytes(fields) + Long.BYTES * data.consumeInt(0, 3);
        rows.add(Arrays.copyOf(data.consumeBytes(length), length));
      }
      blocks.add(new Tables(fields, rows));
    } while (data.remainingBytes() > 0);
    return blocks;
  }

  private static List<Tables> generated(Random random) {
    if (random.nextBoolean()) {
      return Stream.generate(new RelatedColumns(random)::nextBlock).limit(4).toList();
    }
    int fields = random.nextInt(10);
    return Stream.generate(() -> Tables.random(random, fields, 1 + random.nextInt(200)))
        .limit(2)
        .toList();
  }

  /** Each value is one of the fuzzer's bytes, and a column's values lie together. */
  private static List<Tables> ofSmallValues(FuzzedDataProvider data) {
    int fields = data.consumeInt(1, 6);
    UnsafeRowWriter writer = new UnsafeRowWriter(fields, 64);
    List<Tables> blocks = new ArrayList<>();
    do {
      int count = data.consumeInt(1, 100);
      List<byte[]> columns = new ArrayList<>();
      int[] kinds = new int[fields];
      for (int field = 0; field < fields; field++) {
        kinds[field] = data.consumeInt(0, 7);
        boolean copy = field > 0 && data.consumeBoolean();
        columns.add(copy ? columns.get(field - 1) : Arrays.copyOf(data.consumeBytes(count), count));
      }
      List<byte[]> rows = new ArrayList<>();
      int inPlaceOfNull = data.consumeInt(0, 64);
      for (int row = 0; row < count; row++) {
        writer.reset();
        writer.zeroOutNullBytes();
        for (int field = 0; field < fields; field++) {
          write(
              writer,
              field,
              kinds[field],
              Byte.toUnsignedInt(columns.get(field)[row]),
              inPlaceOfNull);
        }
        rows.add(writer.getRow().copy().getBytes());
      }
      blocks.add(new Tables(fields, rows));
    } while (data.remainingBytes() > 0);
    return blocks;
  }

  private static void write(
      UnsafeRowWriter writer, int field, int kind, int value, int inPlaceOfNull) {
    if (value == NULL && kind != 0) {
      writer.setNullAt(field);
      return;
    }
    switch (kind) {
      case 0 -> writer.write(field, value == NULL ? inPlaceOfNull : value);
      case 1 -> writer.write(field, value);
      case 2 -> writer.write(field, value - 128);
      case 3 -> writer.write(field, value == 1);
      case 4 -> writer.write(field, value / 100.0);
      case 5 -> writer.write(field, (long) value << 56);
      case 6 -> writer.write(field, value * 0x9E3779B97F4A7C15L);
      default -> writer.write(field, String.valueOf(value).repeat(value % 5).getBytes(UTF_8));
    }
  }
}
