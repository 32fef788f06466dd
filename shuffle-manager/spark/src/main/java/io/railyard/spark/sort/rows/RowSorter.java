package io.railyard.spark.sort.rows;

import io.railyard.spark.compat.SpillThresholds;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.LongConsumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.SparkOutOfMemoryError;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/**
 * One stable sort, in memory from the task memory manager. One thread sorts and reads; any thread
 * may ask it to spill. It closes itself when the task ends.
 */
public final class RowSorter extends MemoryConsumer implements AutoCloseable {
  private static final int FIRST_ROWS = 1 << 11;

  /** Twice as many would need an index that is larger than Spark's largest page. */
  private static final int MOST_ROWS = 1 << 29;

  private final RowOrder order;
  private final TaskContext context;
  private final LongConsumer spilled;
  private final long maxRows;
  private final long maxBytes;
  private final RunFile file;
  private final Queue<SortedRun> runs = new ConcurrentLinkedQueue<>();
  private RowBuffer buffer;

  /** The only thread that may touch {@link #buffer}, while rows are coming in. */
  private volatile @Nullable Thread filler;

  private volatile boolean spillWanted;
  private volatile boolean closed;
  private long inserted;
  private long sortNanos;
  private long peak;

  /** {@code spilled} is told the bytes of memory that each spill frees. */
  public RowSorter(RowOrder order, TaskContext context, LongConsumer spilled) {
    super(context.taskMemoryManager(), context.taskMemoryManager().getTungstenMemoryMode());
    this.order = order;
    this.context = context;
    this.spilled = spilled;
    SpillThresholds thresholds = SpillThresholds.of(SparkEnv.get().conf());
    maxRows = Math.min(thresholds.records(), MOST_ROWS);
    maxBytes = thresholds.bytes();
    file = new RunFile(context);
    buffer = newBuffer();
    context.addTaskCompletionListener((TaskCompletionListener) unused -> close());
  }

  /** Copies a row in. */
  public void insert(UnsafeRow row) {
    if (inserted == 0) {
      filler = Thread.currentThread();
    }
    checkOpen();
    try {
      add(row);
    } catch (IOException e) {
      throw new UncheckedIOException("a sort cannot spill: " + e.getMessage(), e);
    }
    inserted++;
  }

  /**
   * Ends the input. The result has one row object, which it points at each row in turn. The bytes
   * of a value of variable length never change afterwards, whatever is read, spills or closes.
   */
  public Iterator<InternalRow> sort() {
    checkOpen();
    endRun();
    filler = null;
    context.taskMetrics().incPeakExecutionMemory(peak);
    return new SortedRows(MergedRows.of(runs, order), inserted, () -> closed);
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("Railyard's sort was used after it had been freed");
    }
  }

  private void add(UnsafeRow row) throws IOException {
    if (spillWanted || buffer.count() >= maxRows || buffer.bytes() >= maxBytes) {
      spill();
    }
    // Either allocation may spill, which leaves a new buffer. An empty buffer never spills.
    while (!buffer.hasEntry() || !buffer.hasRoom(row)) {
      if (buffer.hasEntry()) {
        MemoryBlock page = allocatePage(RowBuffer.size(row));
        buffer.addPage(page);
      } else {
        growIndex();
      }
      peak = Math.max(peak, getUsed());
    }
    buffer.add(row);
  }

  /** The index has its scratch space from the start, so that a spill needs no more memory. */
  private void growIndex() {
    int count = buffer.count();
    MemoryBlock block;
    try {
      block = allocateArray(2L * Math.max(FIRST_ROWS, 2 * count)).memoryBlock();
    } catch (SparkOutOfMemoryError e) {
      if (buffer.count() == count) {
        throw e;
      }
      return;
    }
    MemoryBlock spare = buffer.count() == count ? buffer.replaceIndex(block) : block;
    if (spare != null) {
      freePage(spare);
    }
  }

  private void endRun() {
    if (buffer.count() > 0) {
      long start = System.nanoTime();
      KeySort.sort(order, buffer, context);
      sortNanos += System.nanoTime() - start;
      runs.add(new SortedRun(buffer, context, this::free));
      buffer = newBuffer();
    }
  }

  /** While rows are coming in, another thread's request is honoured at the next row. */
  @Override
  public long spill(long size, MemoryConsumer trigger) throws IOException {
    Thread owner = filler;
    if (owner != null) {
      if (!owner.equals(Thread.currentThread())) {
        spillWanted = true;
        return 0;
      }
      spillWanted = false;
      endRun();
    }
    long freed = 0;
    for (SortedRun run : runs) {
      freed += run.spill(file);
    }
    if (freed > 0) {
      context.taskMetrics().incMemoryBytesSpilled(freed);
      spilled.accept(freed);
    }
    return freed;
  }

  private RowBuffer newBuffer() {
    return new RowBuffer(taskMemoryManager.pageSizeBytes());
  }

  private void free(RowBuffer rows) {
    rows.blocks().forEach(this::freePage);
  }

  /** The time that ordering the rows in memory took, which is what Spark reports too. */
  public Duration sortTime() {
    return Duration.ofNanos(sortNanos);
  }

  public long peakBytes() {
    return peak;
  }

  /** The task holds this object to its end, so it keeps nothing large. */
  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    free(buffer);
    buffer = newBuffer();
    try (file) {
      for (SortedRun run = runs.peek(); run != null; run = runs.peek()) {
        run.close();
        runs.remove(run);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
