package io.railyard.spark.rowsort;

import io.railyard.transport.util.BulkInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.jspecify.annotations.Nullable;

/**
 * Sorted rows, which can move from memory to disk at any point of being read, on any thread.
 *
 * <p>Memory is freed outside the lock. A thread that asks for a spill holds the task memory
 * manager's lock, which freeing needs too.
 */
final class Run extends BulkInputStream {
  private final TaskContext context;
  private final Consumer<RowBuffer> free;
  private @Nullable SortedBytes memory;
  private InputStream disk = InputStream.nullInputStream();
  private boolean closed;

  /** {@code free} gets the buffer once, as soon as it is not needed. */
  Run(RowBuffer sorted, TaskContext context, Consumer<RowBuffer> free) {
    this.context = context;
    this.free = free;
    memory = new SortedBytes(sorted);
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    context.killTaskIfInterrupted();
    RowBuffer finished;
    int count;
    synchronized (this) {
      if (closed) {
        throw new IOException("the sort has been closed");
      }
      if (memory == null) {
        return disk.read(target, offset, length);
      }
      count = memory.read(target, offset, length);
      if (!memory.hasEnded()) {
        return count;
      }
      finished = memory.rows();
      memory = null;
    }
    free.accept(finished);
    return count;
  }

  /** Returns the bytes of memory that it freed. If it fails, the rows are still in memory. */
  long spill(RunFile file) throws IOException {
    RowBuffer spilled;
    synchronized (this) {
      if (memory == null) {
        return 0;
      }
      disk = file.append(memory.rest());
      spilled = memory.rows();
      memory = null;
    }
    long size = spilled.blocks().stream().mapToLong(MemoryBlock::size).sum();
    free.accept(spilled);
    return size;
  }

  @Override
  public void close() throws IOException {
    SortedBytes unread;
    InputStream open;
    synchronized (this) {
      closed = true;
      unread = memory;
      memory = null;
      open = disk;
    }
    if (unread != null) {
      free.accept(unread.rows());
    }
    open.close();
  }
}
