package io.railyard.spark.columns;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.railyard.spark.codec.RowIterator;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.function.ObjIntConsumer;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.Test;

final class BatchFormatTest {
  private static byte[] encode(Tables table) {
    return table.encodedBy(new BatchEncoder(table.fields()));
  }

  private static RowIterator read(byte[] bytes, int fields) {
    return new RowIterator(new ByteArrayInputStream(bytes), fields, UncheckedIOException::new);
  }

  private static Tables table(int fields, int count, ObjIntConsumer<UnsafeRowWriter> values) {
    List<byte[]> rows = new ArrayList<>();
    for (int row = 0; row < count; row++) {
      UnsafeRowWriter writer = new UnsafeRowWriter(fields, 64);
      writer.reset();
      values.accept(writer, row);
      rows.add(writer.getRow().copy().getBytes());
    }
    return new Tables(fields, rows);
  }

  @Property(seed = "63", tries = 1000)
  void rowsOfAnySchemaComeBackBitForBit(@ForAll long seed) {
    Random random = new Random(seed);
    int fields = random.nextInt(1 << random.nextInt(8));
    Tables.assertBatchesComeBack(
        Stream.generate(() -> Tables.random(random, fields, 1 + random.nextInt(32)))
            .limit(3)
            .toList());
  }

  @Property(seed = "69", tries = 400)
  void relatedColumnsComeBackThroughOneEncoderAndOneDecoder(@ForAll long seed) {
    RelatedColumns source = new RelatedColumns(new Random(seed));
    Tables.assertBatchesComeBack(Stream.generate(source::nextBlock).limit(100).toList());
  }

  @Test
  void aBatchHasTheDocumentedFormat() {
    Tables table =
        table(
            3,
            4,
            (writer, row) -> {
              writer.write(0, 1000L + row);
              writer.write(1, UTF8String.fromString(row % 2 == 0 ? "rail" : "yard"));
              if (row == 2) {
                writer.setNullAt(2);
              } else {
                writer.write(2, -row);
              }
            });
    String stored =
        "d25943020000003a0304a0010300000104000002000801000a000002d00fe40120"
            + "0000000000fffffffffdffffff7261696c79617264000000086bb58da307686d0f";
    assertThat(HexFormat.of().formatHex(encode(table))).isEqualTo(stored);
    table.assertAre(read(HexFormat.of().parseHex(stored), 3));
  }

  @Test
  void offsetsPaddingNullsAndARepeatedColumnCostNextToNothing() {
    Random random = new Random(64);
    Tables table =
        table(
            4,
            2000,
            (writer, row) -> {
              long key = random.nextInt(1 << 16);
              writer.write(0, key);
              writer.write(1, UTF8String.fromString(random.nextBoolean() ? "no" : "a longer one"));
              writer.write(2, key);
              writer.setNullAt(3);
            });
    assertThat(encode(table).length).isLessThan(2000 * 17 / 8 + 100);
  }

  @Test
  void stringsThatDifferOnlyInTrailingZerosStayApart() {
    Tables table =
        table(
            2,
            200,
            (writer, row) -> {
              writer.write(0, new byte[row % 10]);
              writer.write(1, Arrays.copyOf(new byte[] {'a'}, 1 + row % 10));
            });
    table.assertAre(read(encode(table), 2));
  }

  @Test
  void stringsWithOneHashStayApart() {
    // The second word makes up for the first.
    long mix = 0xD6E8FEB86659FD93L;
    List<byte[]> twins = new ArrayList<>();
    for (long first = 1; first <= 2; first++) {
      byte[] value = new byte[16];
      ByteArrays.put(value, 0, first);
      ByteArrays.put(value, 8, -Long.rotateLeft((16 + first) * mix, 29));
      twins.add(value);
    }
    assertThat(StringEncoder.key(twins.get(0), 0, 16))
        .isEqualTo(StringEncoder.key(twins.get(1), 0, 16));
    Tables table = table(1, 100, (writer, row) -> writer.write(0, twins.get(row % 2)));
    table.assertAre(read(encode(table), 1));
  }

  @Property(seed = "65", tries = 10)
  void noFlippedBitAndNoCutGivesARow(@ForAll long seed) {
    Tables table = Tables.random(new Random(seed), 4, 10);
    byte[] whole = encode(table);
    for (int bit = 0; bit < Byte.SIZE * whole.length; bit++) {
      byte[] damaged = whole.clone();
      damaged[bit / Byte.SIZE] ^= (byte) (1 << (bit % Byte.SIZE));
      assertThatThrownBy(read(damaged, 4)::next).isInstanceOf(UncheckedIOException.class);
    }
    for (int length = 1; length < whole.length; length++) {
      assertThatThrownBy(read(Arrays.copyOf(whole, length), 4)::next)
          .hasMessageContaining("ends inside");
    }
  }

  @Test
  void aMarkThatLooksLikeAHugeRowIsRefusedAtOnce() {
    byte[] batch = encode(Tables.random(new Random(66), 0, 5));
    batch[0] &= 0x7F;
    assertThatThrownBy(read(batch, 0)::hasNext).hasMessageContaining("neither a row nor a batch");
  }

  @Test
  void anotherVersionOrSchemaIsNamed() {
    byte[] batch = encode(Tables.random(new Random(67), 3, 5));
    assertThatThrownBy(read(batch, 4)::next).hasMessageContaining("3 fields, and not 4");
    batch[3] = 1;
    assertThatThrownBy(read(batch, 3)::next)
        .hasMessageContaining("has version 1, and this Railyard reads version 2");
  }

  /** Makes a changed batch look as if the encoder had written it so. */
  private static void renewChecksum(byte[] batch) {
    int end = batch.length - Integer.BYTES;
    ByteBuffer.wrap(batch)
        .putInt(end, BatchFormat.checksum(batch, BatchFormat.HEADER, end - BatchFormat.HEADER));
  }

  @Test
  void aWrongValueInIntactBytesIsTheEncodingsFaultAndGivesNoRow() {
    byte[] batch = encode(table(1, 100, (writer, row) -> writer.write(0, (long) row * row)));
    batch[batch.length - BatchFormat.TRAILER - 2] ^= 1;
    assertThatThrownBy(read(batch, 1)::next)
        .cause()
        .isExactlyInstanceOf(IOException.class)
        .hasMessage("a batch of columns does not match its checksum");

    renewChecksum(batch);
    RowIterator rows = read(batch, 1);
    assertThatThrownBy(rows::next)
        .cause()
        .isInstanceOf(EncodingFaultException.class)
        .hasMessageContaining("decodes to other rows than the map task wrote");
    assertThatThrownBy(rows::next).isInstanceOf(NoSuchElementException.class);
  }

  @Property(seed = "68", tries = 300)
  void noMistakeOfTheEncoderGivesOtherRowsCrashesTheDecoderOrTakesMuchMemory(@ForAll long seed)
      throws IOException {
    Random random = new Random(seed);
    Tables table = Tables.random(random, random.nextInt(8), 1 + random.nextInt(200));
    byte[] whole = encode(table);
    byte[] serialized = table.serialized();
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    BatchDecoder decoder = new BatchDecoder(table.fields());
    for (int attempt = 0; attempt < 200; attempt++) {
      byte[] bytes = whole.clone();
      int checked = bytes.length - BatchFormat.HEADER - Integer.BYTES;
      for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
        int at = BatchFormat.HEADER + random.nextInt(1 + random.nextInt(checked));
        bytes[at] =
            (byte) (random.nextBoolean() ? random.nextInt() : bytes[at] + random.nextInt(5) - 2);
      }
      renewChecksum(bytes);
      long before = threads.getCurrentThreadAllocatedBytes();
      try {
        int rows = decoder.decode(bytes, BatchFormat.HEADER, bytes.length - BatchFormat.HEADER);
        byte[] decoded = Arrays.copyOf(decoder.rows(), decoder.start(rows) - Integer.BYTES);
        assertThat(Arrays.mismatch(decoded, serialized)).isEqualTo(-1);
      } catch (EncodingFaultException refused) {
        assertThat(refused.getCause() instanceof RuntimeException).as("a crash").isFalse();
      }
      assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(8 << 20);
    }
  }
}
