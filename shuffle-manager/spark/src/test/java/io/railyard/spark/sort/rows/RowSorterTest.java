package io.railyard.spark.sort.rows;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.Tier;
import io.railyard.spark.LocalSpark;
import io.railyard.spark.columns.BatchFormat;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.SparkOutOfMemoryError;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;

/** Each test runs inside a task, whose memory manager is the real one. */
final class RowSorterTest {
  private static final String SMALL_PAGES = "spark.buffer.pageSize=64k";
  private static final String OFF_HEAP = "spark.memory.offHeap.enabled=true";
  private static final String POOL = "spark.memory.offHeap.size=";
  private static final String PLAIN = "spark.shuffle.spill.compress=false";

  /** Another operator of the task, which never gives its memory up. */
  private static final class Rival extends MemoryConsumer {
    Rival(TaskContext task) {
      super(task.taskMemoryManager(), task.taskMemoryManager().getTungstenMemoryMode());
    }

    /** Makes the others spill, and returns what it could get. */
    long press() {
      long got = acquireMemory(1L << 40);
      freeMemory(got);
      return got;
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) {
      return 0;
    }
  }

  private static void inTask(VoidFunction<TaskContext> body, String... settings) {
    try (LocalSpark spark = new LocalSpark(settings)) {
      spark.pairs(1, 1).foreachPartition(unused -> body.call(TaskContext.get()));
      assertThat(spark.files()).noneMatch(name -> name.startsWith("temp_"));
    }
  }

  private static RowSorter sorter(Sample sample, TaskContext task) {
    return new RowSorter(sample.order(), task, freed -> {});
  }

  private static Iterator<InternalRow> sort(RowSorter sorter, Iterator<InternalRow> input) {
    while (input.hasNext()) {
      sorter.insert((UnsafeRow) input.next());
    }
    return sorter.sort();
  }

  private static Iterator<InternalRow> input(Sample sample) {
    return input(sample, row -> {});
  }

  /** {@code before} is called with each row's number, and with their count at the end. */
  private static Iterator<InternalRow> input(Sample sample, IntConsumer before) {
    return CollectionConverters.asScala(
        IntStream.rangeClosed(0, sample.rows().size())
            .peek(before)
            .filter(row -> row < sample.rows().size())
            .<InternalRow>mapToObj(sample.rows()::get)
            .iterator());
  }

  private static void assertSorted(Sample sample, Iterator<InternalRow> rows) {
    assertSorted(sample, rows, row -> {});
  }

  /**
   * Each row must outlast what {@code after} does and the next {@code hasNext}. The bytes of a row
   * that holds strings must outlast all later rows too.
   */
  private static void assertSorted(Sample sample, Iterator<InternalRow> rows, IntConsumer after) {
    List<UnsafeRow> expected = sample.sorted();
    assertThat(rows.hasNext()).isEqualTo(!expected.isEmpty());
    List<UnsafeRow> pointers = new ArrayList<>();
    for (int at = 0; at < expected.size(); at++) {
      UnsafeRow row = (UnsafeRow) rows.next();
      after.accept(at);
      assertThat(rows.hasNext()).isEqualTo(at < expected.size() - 1);
      UnsafeRow pointer = new UnsafeRow(row.numFields());
      pointer.pointTo(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
      pointers.add(
          pointer.getSizeInBytes() > BatchFormat.fixedBytes(row.numFields())
              ? pointer
              : row.copy());
    }
    for (int at = 0; at < expected.size(); at++) {
      if (!pointers.get(at).equals(expected.get(at))) {
        throw new AssertionError("row " + at + " by " + sample.keys() + " of " + sample.columns());
      }
    }
  }

  private static Sample numbers(int count) {
    return Sample.of("LONG", count, row -> (row * 0x9E3779B97F4A7C15L) >> 50);
  }

  private static File spillFile() {
    return CollectionConverters.asJava(
            SparkEnv.get().blockManager().diskBlockManager().getAllFiles())
        .stream()
        .filter(file -> file.getName().startsWith("temp_local"))
        .findAny()
        .orElseThrow();
  }

  /** One sort in three is made to spill at random points. */
  static void assertSortsARandomSample(Random random, TaskContext task) {
    Rival rival = new Rival(task);
    boolean spills = random.nextInt(3) == 0;
    Sample sample = Sample.random(random);
    IntConsumer press =
        row -> {
          if (spills && random.nextInt(1 + sample.rows().size() / 4) == 0) {
            rival.press();
          }
        };
    try (RowSorter sorter = sorter(sample, task)) {
      assertSorted(sample, sort(sorter, input(sample, press)), press);
      assertThat(sorter.getUsed()).as("once all is read").isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void randomRowsComeOutInSparksOrderWhereverTheySpill(boolean offHeap) {
    inTask(
        task -> {
          int spilling = 0;
          for (int seed = 0; seed < Integer.getInteger("railyard.sorts", 150); seed++) {
            long before = task.taskMetrics().diskBytesSpilled();
            assertSortsARandomSample(new Random(offHeap ? ~seed : seed), task);
            spilling += task.taskMetrics().diskBytesSpilled() > before ? 1 : 0;
          }
          assertThat(spilling).isGreaterThan(25);
        },
        SMALL_PAGES,
        "spark.memory.offHeap.enabled=" + offHeap,
        POOL + "64m");
  }

  /** Spark's comparator would give the right order too, so the other tests cannot tell. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "BOOLEAN",
        "BYTE",
        "SHORT",
        "INT",
        "LONG",
        "FLOAT",
        "DOUBLE",
        "DATE",
        "TIMESTAMP",
        "DECIMAL(18, 2)",
        "DECIMAL(19, 2)",
        "STRING",
        "BINARY"
      })
  void radixAloneSortsAKeyOfType(String type) {
    RowOrder order = Sample.of(type, 0, row -> null).order();
    assertThat(order.hasRadixKeys()).isTrue();
    assertThat(order.isExact()).isTrue();
  }

  @Test
  void keysThatRandomSamplesSeldomHave() {
    inTask(
        task -> {
          Random random = new Random(81);
          String many =
              IntStream.range(0, 70)
                  .mapToObj(n -> "c" + n + " INT")
                  .collect(Collectors.joining(","));
          for (Sample sample :
              List.of(
                  // The first column of a row with two words of null bits.
                  Sample.of(StructType.fromDDL(many), 200, row -> random.nextInt()),
                  // Spark takes a null for zero where the schema allows none.
                  Sample.of("INT NOT NULL", 200, row -> row % 9 == 0 ? null : row - 100),
                  // No two of these have a bit in common.
                  Sample.of("BINARY", 8, row -> new byte[] {(byte) (128 >> row)}),
                  // These need all sixteen bytes.
                  Sample.of(
                      "DECIMAL(38, 0)",
                      200,
                      row ->
                          Decimal.apply(
                              new BigDecimal(
                                  new BigInteger(126, random).subtract(BigInteger.TWO.pow(125))),
                              38,
                              0)))) {
            assertSorted(sample, sort(sorter(sample, task), input(sample)));
          }
        });
  }

  @Test
  void keysThatPeelOffOneRowAtATimeAndRowsLargerThanAPage() {
    inTask(
        task -> {
          for (Sample sample :
              List.of(
                  Sample.of(
                      "STRING", 900, row -> UTF8String.fromString("x".repeat(row * 7 % 450 * 9))),
                  Sample.of("BINARY", 60, row -> new byte[row * 7919 % 50 * 6007]))) {
            for (int spillAt : List.of(-1, 1, 30)) {
              Rival rival = new Rival(task);
              IntConsumer press =
                  row -> {
                    if (row == spillAt) {
                      rival.press();
                    }
                  };
              assertSorted(sample, sort(sorter(sample, task), input(sample, press)), press);
            }
          }
        },
        SMALL_PAGES);
  }

  @Test
  @Tag(Tier.CI)
  void tenTimesItsMemory() {
    inTask(
        task -> {
          Sample sample = numbers(250_000);
          RowSorter sorter = sorter(sample, task);
          Iterator<InternalRow> rows = sort(sorter, input(sample));

          assertThat(SparkEnv.get().memoryManager().offHeapExecutionMemoryUsed()).isPositive();
          assertThat(SparkEnv.get().memoryManager().onHeapExecutionMemoryUsed()).isZero();
          assertThat(sorter.peakBytes()).isBetween(500_000L, 1L << 20);
          assertThat(task.taskMetrics().peakExecutionMemory()).isEqualTo(sorter.peakBytes());
          assertThat(task.taskMetrics().memoryBytesSpilled()).isGreaterThan(9_000_000);
          assertSorted(sample, rows);
        },
        SMALL_PAGES,
        OFF_HEAP,
        POOL + "1m");
  }

  @Test
  void aRowThatNoMemoryHoldsFailsAsInSpark() {
    inTask(
        task -> {
          Sample sample = Sample.of("BINARY", 3, row -> new byte[row << 20]);
          assertThatThrownBy(() -> sort(sorter(sample, task), input(sample)))
              .isInstanceOf(SparkOutOfMemoryError.class);
        },
        SMALL_PAGES,
        OFF_HEAP,
        POOL + "1500k");
  }

  @Test
  void anotherThreadGetsAllItsMemoryAtAnyTime() {
    inTask(
        task -> {
          Sample sample = numbers(30_000);
          Rival rival = new Rival(task);
          for (int round = 0; round < 20; round++) {
            int start = round * 1000;
            RowSorter sorter = sorter(sample, task);
            IntConsumer whileFilling =
                row -> {
                  if (row == start + 1) {
                    CompletableFuture.runAsync(rival::press).join();
                  } else if (row == start + 2) {
                    assertThat(sorter.getUsed()).as("a page and an index").isLessThan(100_000);
                  }
                };
            Iterator<InternalRow> rows = sort(sorter, input(sample, whileFilling));
            CompletableFuture<Boolean> reading = new CompletableFuture<>();
            CompletableFuture<Long> got = reading.thenApplyAsync(unused -> rival.press());
            assertSorted(
                sample,
                rows,
                row -> {
                  if (row == start) {
                    reading.complete(true);
                  }
                });
            assertThat(got.join()).isEqualTo(8 << 20);
            sorter.close();
          }
        },
        SMALL_PAGES,
        OFF_HEAP,
        POOL + "8m");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anotherThreadGetsTheMemoryThatItsReaderIsAboutToFree(boolean closing) {
    inTask(
        task -> {
          Sample sample = numbers(30_000);
          RowSorter sorter = sorter(sample, task);
          Iterator<InternalRow> rows = sort(sorter, input(sample));
          FutureTask<Boolean> reading =
              new FutureTask<>(closing ? sorter::close : () -> assertSorted(sample, rows), true);
          Thread reader = new Thread(reading);
          // A request for memory holds this lock throughout.
          synchronized (task.taskMemoryManager()) {
            reader.start();
            while (reader.isAlive() && reader.getState() != Thread.State.BLOCKED) {
              Thread.onSpinWait();
            }
            assertThat(new Rival(task).press()).isEqualTo(8 << 20);
          }
          reading.get();
        },
        SMALL_PAGES,
        OFF_HEAP,
        POOL + "8m");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"numElementsForceSpillThreshold=1000", "maxSizeInBytesForSpillThreshold=50k"})
  void aSpillThresholdBoundsIt(String threshold) {
    inTask(
        task -> {
          Sample sample = numbers(50_000);
          RowSorter sorter = sorter(sample, task);
          assertSorted(sample, sort(sorter, input(sample)));
          assertThat(sorter.peakBytes()).isLessThan(100_000);
        },
        SMALL_PAGES,
        "spark.shuffle.spill." + threshold);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void encryptionCoversItsSpills(boolean encrypted) {
    inTask(
        task -> {
          Sample sample =
              Sample.of("STRING", 5000, row -> UTF8String.fromString("secret".repeat(20) + -row));
          Iterator<InternalRow> rows = sort(sorter(sample, task), input(sample));
          assertThat(Files.readString(spillFile().toPath(), ISO_8859_1).contains("secret"))
              .isNotEqualTo(encrypted);
          assertSorted(sample, rows);
        },
        PLAIN,
        "spark.shuffle.spill.numElementsForceSpillThreshold=999",
        "spark.io.encryption.enabled=" + encrypted);
  }

  @ParameterizedTest
  @ValueSource(strings = {"corrupt", "truncated"})
  void aDamagedSpillIsAnError(String damage) {
    inTask(
        task -> {
          Sample sample = numbers(5000);
          Iterator<InternalRow> rows = sort(sorter(sample, task), input(sample));
          new Rival(task).press();
          File spill = spillFile();
          try (RandomAccessFile file = new RandomAccessFile(spill, "rw")) {
            int rowBytes = Integer.BYTES + sample.rows().get(0).getSizeInBytes();
            if (damage.equals("truncated")) {
              file.setLength(100L * rowBytes);
            } else {
              file.seek(100L * rowBytes - 1);
              file.write(1);
            }
          }
          assertThatThrownBy(rows::size)
              .isInstanceOf(UncheckedIOException.class)
              .hasMessageContainingAll(spill.toString(), damage);
        },
        PLAIN);
  }

  /** Spark's hash map takes such a failure for a lack of memory, and goes on. */
  @Test
  void aSpillThatFailsForAnotherOperatorLosesNoRow() {
    inTask(
        task -> {
          Sample sample = numbers(20_000);
          File folder = SparkEnv.get().blockManager().diskBlockManager().localDirs()[0];
          File away = new File(folder + ".away");
          RowSorter sorter = sorter(sample, task);
          IntConsumer fail =
              row -> {
                if (row == 5000) {
                  assertThat(folder.renameTo(away)).isTrue();
                  assertThatThrownBy(sorter::spill).isInstanceOf(IOException.class);
                  assertThat(away.renameTo(folder)).isTrue();
                }
              };
          assertSorted(sample, sort(sorter, input(sample, fail)), fail);
        });
  }

  @Test
  void aFreedSorterNeverLooksEmpty() {
    inTask(
        task -> {
          Sample sample = numbers(10);
          RowSorter sorter = sorter(sample, task);
          Iterator<InternalRow> rows = sort(sorter, input(sample));
          rows.next();
          sorter.close();

          RowSorter unsorted = sorter(sample, task);
          sample.rows().forEach(unsorted::insert);
          unsorted.close();
          assertThat(task.taskMemoryManager().getMemoryConsumptionForThisTask()).isZero();

          List<ThrowingCallable> uses =
              List.of(
                  rows::hasNext,
                  rows::next,
                  sorter::sort,
                  () -> sorter.insert(sample.rows().get(0)));
          uses.forEach(
              use -> assertThatThrownBy(use).hasMessageEndingWith("after it had been freed"));
        });
  }

  @ParameterizedTest
  @CsvSource({"-1,and has more", "1,and has only 3000"})
  void anotherNumberOfRowsThanWentInFailsTheTask(int error, String message) {
    inTask(
        task -> {
          Sample sample = numbers(3000);
          RowSorter sorter = sorter(sample, task);
          sample.rows().forEach(sorter::insert);
          Field inserted = RowSorter.class.getDeclaredField("inserted");
          inserted.setAccessible(true);
          inserted.setLong(sorter, 3000L + error);

          assertThatThrownBy(sorter.sort()::size)
              .hasMessageContaining("it took in %d rows, %s", 3000 + error, message);
        },
        "spark.shuffle.spill.numElementsForceSpillThreshold=1000");
  }

  @Test
  void aKilledTaskStopsSortingAndReading() {
    VoidFunction<TaskContext> killed =
        task -> {
          Sample sample = numbers(20_000);
          Iterator<InternalRow> rows = sort(sorter(sample, task), input(sample));
          task.markInterrupted("the test");
          assertThatThrownBy(rows::size).isInstanceOf(TaskKilledException.class);
          assertThatThrownBy(() -> sort(sorter(sample, task), input(sample)))
              .isInstanceOf(TaskKilledException.class);
          // Spark would run a task that ends as killed again.
          throw new IllegalStateException("both stopped");
        };

    assertThatThrownBy(() -> inTask(killed)).hasRootCauseMessage("both stopped");
  }
}
