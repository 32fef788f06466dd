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
 * A stable external sort of rows, which takes its memory from the task memory manager. One thread
 * inserts, sorts and reads; any thread may ask for a spill. The sorter closes itself when the task
 * ends.
 */
public final class RowSorter extends MemoryConsumer implements AutoCloseable {
  private static final int INITIAL_ROWS = 1 << 11;

  /** Twice as many rows would need an index that is larger than Spark's largest page. */
  private static final int MAX_ROWS_PER_RUN = 1 << 29;

  private final RowOrder order;
  private final TaskContext context;
  private final LongConsumer spilled;
  private final long maxRows;
  private final long maxBytes;
  private final RunFile file;
  private final Queue<SortedRun> runs = new ConcurrentLinkedQueue<>();
  private RowBuffer buffer;

  /** The only thread that may touch {@link #buffer}, while rows are coming in. */
  private volatile @Nullable Thread insertingThread;

  private volatile boolean spillWanted;
  private volatile boolean closed;
  private long inserted;
  private long sortNanos;
  private long peak;

  /** {@code spilled} receives the number of bytes of memory that each spill frees. */
  public RowSorter(RowOrder order, TaskContext context, LongConsumer spilled) {
    super(context.taskMemoryManager(), context.taskMemoryManager().getTungstenMemoryMode());
    this.order = order;
    this.context = context;
    this.spilled = spilled;
    SpillThresholds thresholds = SpillThresholds.of(SparkEnv.get().conf());
    maxRows = Math.min(thresholds.records(), MAX_ROWS_PER_RUN);
    maxBytes = thresholds.bytes();
    file = new RunFile(context);
    buffer = newBuffer();
    context.addTaskCompletionListener((TaskCompletionListener) unused -> close());
  }

  /** Copies a row in. */
  public void insert(UnsafeRow row) {
    if (inserted == 0) {
      insertingThread = Thread.currentThread();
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
   * Ends the input, and returns the sorted rows. The iterator reuses one row object. The bytes of a
   * variable-length value stay valid even after later reads, a spill or {@link #close}.
   */
  public Iterator<InternalRow> sort() {
    checkOpen();
    endRun();
    insertingThread = null;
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
    // Either allocation may cause a spill, which replaces the buffer, so check again. The loop ends
    // because an empty buffer is never replaced.
    while (!buffer.hasFreeEntry() || !buffer.hasRoom(row)) {
      if (buffer.hasFreeEntry()) {
        MemoryBlock page = allocatePage(RowBuffer.size(row));
        buffer.addPage(page);
      } else {
        growIndex();
      }
      peak = Math.max(peak, getUsed());
    }
    buffer.add(row);
  }

  /**
   * Grows the index. Its scratch space is allocated with it, so that sorting for a spill needs no
   * more memory.
   */
  private void growIndex() {
    int count = buffer.count();
    MemoryBlock block;
    try {
      block = allocateArray(2L * Math.max(INITIAL_ROWS, 2 * count)).memoryBlock();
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

  /**
   * While rows are being inserted, a request from another thread frees nothing now, and causes a
   * spill at the next insert.
   */
  @Override
  public long spill(long size, MemoryConsumer trigger) throws IOException {
    Thread inserter = insertingThread;
    if (inserter != null) {
      if (!inserter.equals(Thread.currentThread())) {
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

  /** The time spent sorting rows in memory, which is also what Spark reports as sort time. */
  public Duration sortTime() {
    return Duration.ofNanos(sortNanos);
  }

  public long peakBytes() {
    return peak;
  }

  /**
   * Frees the memory and the spill file. The task references this object until it ends, so nothing
   * large may stay reachable from here.
   */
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
