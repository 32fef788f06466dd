package io.railyard.spark.sort.rows;

import io.railyard.transport.util.BulkInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.jspecify.annotations.Nullable;

/**
 * A stream of sorted rows, which any thread can spill from memory to disk, even while they are
 * being read.
 *
 * <p>A thread that asks for a spill holds the task memory manager's lock, and freeing memory needs
 * that lock too. To avoid a deadlock, memory is never freed under this run's lock. The run gives up
 * its buffer only once it holds the manager's lock, so until then a spill can still free it.
 */
final class SortedRun extends BulkInputStream {
  private final TaskContext context;
  private final Consumer<RowBuffer> free;
  private @Nullable SortedBytes memory;
  private InputStream disk = InputStream.nullInputStream();
  private boolean closed;

  /** {@code free} is called once, as soon as the buffer is no longer needed. */
  SortedRun(RowBuffer sorted, TaskContext context, Consumer<RowBuffer> free) {
    this.context = context;
    this.free = free;
    memory = new SortedBytes(sorted);
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    context.killTaskIfInterrupted();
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
    }
    release();
    return count;
  }

  private void release() {
    synchronized (context.taskMemoryManager()) {
      SortedBytes unneeded;
      synchronized (this) {
        unneeded = memory;
        memory = null;
      }
      if (unneeded != null) {
        free.accept(unneeded.rows());
      }
    }
  }

  /** Returns the bytes of memory that it freed. If it fails, the rows are still in memory. */
  long spill(RunFile file) throws IOException {
    RowBuffer spilled;
    synchronized (this) {
      if (memory == null) {
        return 0;
      }
      if (!closed && !memory.hasEnded()) {
        disk = file.append(memory.remaining());
      }
      spilled = memory.rows();
      memory = null;
    }
    long size = spilled.blocks().stream().mapToLong(MemoryBlock::size).sum();
    free.accept(spilled);
    return size;
  }

  @Override
  public void close() throws IOException {
    InputStream open;
    synchronized (this) {
      closed = true;
      open = disk;
    }
    release();
    open.close();
  }
}
