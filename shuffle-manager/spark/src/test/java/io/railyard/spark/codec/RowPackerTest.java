package io.railyard.spark.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.railyard.spark.columns.BatchFormat;
import io.railyard.spark.columns.RelatedColumns;
import io.railyard.spark.columns.Tables;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import scala.reflect.ClassTag$;

final class RowPackerTest {
  private static final List<String> CODECS =
      List.of("lz4", "lz4", "zstd", "snappy", "lzf", "none", "lz4+aes", "none+aes");

  /** One map task's blocks, and what it says that they saved. */
  private record Packed(List<byte[]> blocks, long saved) {
    long length() {
      return blocks.stream().mapToLong(block -> block.length).sum();
    }
  }

  private static Packed pack(Codecs codecs, List<Tables> blocks, int step) throws IOException {
    List<byte[]> packed = new ArrayList<>();
    long saved = 0;
    try (ShuffleCodec.Encoder encoder = codecs.ours().newEncoder();
        RowPacker packer = new RowPacker(codecs.ours(), blocks.get(0).fields())) {
      for (Tables table : blocks) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        byte[] rows = table.serialized();
        try (OutputStream block = encoder.begin(out)) {
          // Every second block of a task has smaller batches, as when the heap fills.
          packer.limitMemory(packed.size() % 2 == 0 ? Long.MAX_VALUE : 1000L * step);
          packer.begin(block, 0);
          for (int done = 0; done < rows.length; done += step) {
            packer.write(rows, done, Math.min(step, rows.length - done));
          }
          saved += packer.end();
        }
        packed.add(out.toByteArray());
      }
    }
    return new Packed(packed, saved);
  }

  private static DeserializationStream sparksWay(Codecs codecs, int fields, byte[] block)
      throws IOException {
    return new ColumnSerializer(fields, null, 0, new AtomicInteger())
        .newInstance()
        .deserializeStream(new ByteArrayInputStream(codecs.stockDecode(block)));
  }

  @Property(seed = "71", tries = 400)
  void sparksCodecsAndRailyardsBothGiveEveryRowBack(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    Codecs codecs = Codecs.of(CODECS.get(random.nextInt(CODECS.size())));
    Tables table = Tables.random(random);
    table = random.nextInt(3) == 0 ? table.scrambled(random) : table;
    byte[] block =
        pack(codecs, List.of(table), 1 + random.nextInt(1 << random.nextInt(17))).blocks().get(0);

    table.assertAre(sparksWay(codecs, table.fields(), block).asKeyValueIterator());
    InputStream ours = codecs.ours().decode(new ByteArrayInputStream(block), () -> false);
    table.assertAre(new RowIterator(ours, table.fields(), UncheckedIOException::new));
  }

  /** One packer writes all of a map's blocks, and one reader gets all of a reducer's. */
  @Property(seed = "77", tries = 60)
  void smallBlocksOfRelatedColumnsComeBackAsOneStream(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    Codecs codecs = Codecs.of(List.of("lz4", "zstd", "none").get(random.nextInt(3)));
    RelatedColumns source = new RelatedColumns(random);
    List<Tables> blocks = Stream.generate(source::nextBlock).limit(100).toList();
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    pack(codecs, blocks, 1 + random.nextInt(5000)).blocks().forEach(joined::writeBytes);

    InputStream in =
        codecs.ours().decode(new ByteArrayInputStream(joined.toByteArray()), () -> false);
    Tables.joined(blocks)
        .assertAre(new RowIterator(in, source.fields(), UncheckedIOException::new));
  }

  @Test
  void blocksOfRowsAndOfColumnsJoin() throws IOException {
    Codecs codecs = Codecs.of("lz4");
    Tables table = Tables.random(new Random(72), 6, 9000);
    byte[] columns = pack(codecs, List.of(table), 1000).blocks().get(0);
    byte[] rows = codecs.stockEncode(table.serialized());
    assertThat(columns.length).isLessThan(rows.length);
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    List.of(columns, rows, columns).forEach(joined::writeBytes);

    DeserializationStream in = sparksWay(codecs, 6, joined.toByteArray());
    for (int i = 0; i < 3 * 9000; i++) {
      UnsafeRow row = in.readValue(ClassTag$.MODULE$.apply(UnsafeRow.class));
      assertThat(Arrays.mismatch(row.getBytes(), table.rows().get(i % 9000))).isEqualTo(-1);
    }
    assertThatThrownBy(() -> in.readValue(ClassTag$.MODULE$.Object()))
        .isInstanceOf(EOFException.class);
  }

  private static byte[] noise(long seed, int fields) {
    byte[] row = new byte[BatchFormat.fixedBytes(fields)];
    new Random(seed).nextBytes(row);
    return row;
  }

  private static Arguments job(
      String name, int fields, int blocks, int rows, IntFunction<byte[]> row) {
    return Arguments.of(
        name,
        IntStream.range(0, blocks)
            .mapToObj(
                block ->
                    new Tables(
                        fields,
                        IntStream.range(block * rows, (block + 1) * rows).mapToObj(row).toList()))
            .toList());
  }

  static Stream<Arguments> hardJobs() {
    Random random = new Random(73);
    return Stream.of(
        job("random bits", 20, 4, 3000, row -> noise(row, 20)),
        job("blocks of one row", 5, 500, 1, row -> new byte[48]),
        job("blocks of two rows", 5, 500, 2, row -> noise(row, 5)),
        job("blocks of equal rows", 5, 500, 9, row -> noise(1, 5)),
        job("wide rows in twos", 500, 4, 200, row -> noise(row / 2, 500)),
        job("wide rows of few kinds", 300, 4, 400, row -> noise(random.nextInt(3), 300)),
        job(
            "a row of one value",
            60,
            4,
            2000,
            row -> {
              ByteBuffer bytes = ByteBuffer.allocate(BatchFormat.fixedBytes(60)).putLong(0);
              for (long value = random.nextLong(); bytes.hasRemaining(); ) {
                bytes.putLong(value);
              }
              return bytes.array();
            }),
        job("data that changes", 20, 40, 700, row -> noise(row < 700 ? 1 : row / 3, 20)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("hardJobs")
  void noJobHasMoreBytesThanOnStock(String name, List<Tables> blocks) throws IOException {
    for (Codecs codecs : Stream.of("lz4", "zstd", "none").map(Codecs::of).toList()) {
      long stock = 0;
      for (Tables block : blocks) {
        stock += codecs.stockEncode(block.serialized()).length;
      }
      assertThat(pack(codecs, blocks, 32 << 10).length())
          .as(name)
          .isLessThan((long) (1.02 * stock));
    }
  }

  @Property(seed = "74", tries = 40)
  void theSavingTellsWhatStockWouldHaveStored(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    Codecs codecs = Codecs.of("lz4");
    Tables table = Tables.random(random, 5 + random.nextInt(10), 8000);
    int size = 4 << random.nextInt(9);
    List<Tables> blocks = new ArrayList<>();
    long stock = 0;
    for (int from = 0; from + size <= 8000; from += size) {
      blocks.add(new Tables(table.fields(), table.rows().subList(from, from + size)));
      stock += codecs.stockEncode(blocks.get(blocks.size() - 1).serialized()).length;
    }
    Packed packed = pack(codecs, blocks, 32 << 10);
    assertThat(packed.length()).isLessThan((long) (1.02 * stock));
    assertThat((packed.length() + packed.saved()) / (double) stock).isBetween(0.85, 1.15);
  }

  @Test
  void rowsThatAreNotWholeWordsOrTooShortPassUnchanged() throws IOException {
    for (int size : List.of(8, 20)) {
      Tables table = new Tables(1, Collections.nCopies(500, new byte[size]));
      assertThat(pack(Codecs.of("none"), List.of(table), 999).blocks().get(0))
          .isEqualTo(table.serialized());
    }
  }

  /** One call then has small rows, the start of a row that no batch holds, and more. */
  @Property(seed = "78", tries = 20)
  void writesLargerThanABatchMayEndInsideALargeRow(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    List<byte[]> rows = new ArrayList<>(Tables.random(random, 3, 20_000).rows());
    for (int left = 8; left > 0; left--) {
      byte[] large = new byte[Long.BYTES * (10_000 + random.nextInt(50_000))];
      random.nextBytes(large);
      rows.add(random.nextInt(rows.size()), large);
    }
    Tables table = new Tables(3, rows);
    byte[] block =
        pack(Codecs.of("none"), List.of(table), 300_000 + random.nextInt(300_000)).blocks().get(0);

    assertThat(block.length).isLessThan(table.serialized().length);
    table.assertAre(new RowIterator(new ByteArrayInputStream(block), 3, UncheckedIOException::new));
  }

  /** Spark's own writers use it on an executor where the transport could not start. */
  @Test
  void theSerializerWritesSparksRowsAndClosesWhatItHasRead() {
    Tables table = Tables.random(new Random(79), 4, 50);
    SerializerInstance serializer =
        new ColumnSerializer(4, null, 0, new AtomicInteger()).newInstance();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (SerializationStream out = serializer.serializeStream(bytes)) {
      UnsafeRow row = new UnsafeRow(4);
      for (byte[] each : table.rows()) {
        row.pointTo(each, each.length);
        out.writeValue(row, ClassTag$.MODULE$.apply(UnsafeRow.class));
      }
    }
    assertThat(bytes.toByteArray()).isEqualTo(table.serialized());

    AtomicInteger closed = new AtomicInteger();
    InputStream in =
        new ByteArrayInputStream(bytes.toByteArray()) {
          @Override
          public void close() {
            closed.incrementAndGet();
          }
        };
    table.assertAre(serializer.deserializeStream(in).asKeyValueIterator());
    assertThat(closed).hasValue(1);
  }

  @Test
  void lz4LeavesPackedColumnsAsTheyAre() throws IOException {
    List<byte[]> rows =
        IntStream.range(0, 4000)
            .mapToObj(row -> ByteBuffer.allocate(16).put(8, (byte) (row * row)).array())
            .toList();
    byte[] block = pack(Codecs.of("lz4"), List.of(new Tables(1, rows)), 1000).blocks().get(0);
    assertThat(block[8] & 0xF0).isEqualTo(Lz4Frames.RAW);
    assertThat(BatchFormat.prefix(block, Lz4Frames.HEADER)).isEqualTo(BatchFormat.MARK);
  }

  @Test
  void twoThousandColumnsTakeLittleMemoryAtEitherEnd() throws IOException {
    Codecs codecs = Codecs.of("none");
    Tables table = Tables.random(new Random(75), 2000, 300);
    byte[] rows = table.serialized();
    byte[] block = pack(codecs, List.of(table), 32 << 10).blocks().get(0);
    assertThat(block.length).isLessThan(rows.length / 2);
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    long before = threads.getCurrentThreadAllocatedBytes();
    try (RowPacker packer = new RowPacker(codecs.ours(), 2000)) {
      packer.begin(OutputStream.nullOutputStream(), 0);
      packer.write(rows);
      assertThat(packer.end()).isPositive();
    }
    assertThat(
            new RowIterator(new ByteArrayInputStream(block), 2000, UncheckedIOException::new)
                .size())
        .isEqualTo(300);
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(4 << 20);
    assertThat(rows.length).isGreaterThan(8 << 20);
  }
}
