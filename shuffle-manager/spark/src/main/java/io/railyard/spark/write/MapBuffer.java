package io.railyard.spark.write;

import io.railyard.spark.codec.ShuffleCodec;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.jspecify.annotations.Nullable;

/** One map task's unwritten bytes: pages that the task memory manager grants, and their spills. */
final class MapBuffer extends MemoryConsumer implements AutoCloseable {
  /**
   * Kept even when nothing is granted, as Spark's own sorters do, so that spills are never tiny.
   */
  private static final long FLOOR = 4L << 20;

  private static final AtomicInteger OPEN = new AtomicInteger();

  private final Thread writer = Thread.currentThread();
  private final TaskContext context;
  private final ShuffleCodec codec;
  private final BlockEncoder encoder;
  private final SpillRules rules;
  private final long pool;
  private final int partitions;
  private final PartitionBuffers buffers;
  private final Supplier<File> temporaryFile;
  private @Nullable SpillFile spills;
  private volatile boolean spillWanted;
  private long records;
  private long peak;

  MapBuffer(
      TaskContext context,
      ShuffleCodec codec,
      BlockEncoder encoder,
      SpillRules rules,
      int partitions,
      Supplier<File> temporaryFile) {
    super(
        context.taskMemoryManager(),
        PartitionBuffers.PAGE,
        context.taskMemoryManager().getTungstenMemoryMode());
    this.rules = rules;
    this.pool =
        getMode() == MemoryMode.OFF_HEAP
            ? SparkEnv.get().conf().getSizeAsBytes("spark.memory.offHeap.size")
            : Runtime.getRuntime().maxMemory();
    this.context = context;
    this.codec = codec;
    this.partitions = partitions;
    this.temporaryFile = temporaryFile;
    this.encoder = encoder;
    this.buffers = new PartitionBuffers(partitions, getMode(), this::beforePage);
    OPEN.incrementAndGet();
  }

  PartitionBuffers buffers() {
    return buffers;
  }

  void beforeRecord() throws IOException {
    if (records >= rules.maxRecords()) {
      spillAll();
    }
    records++;
  }

  private void beforePage(boolean full) throws IOException {
    if (full || spillWanted || buffers.size() >= rules.bytes(pool, OPEN.get(), partitions)) {
      spillAll();
    }
    long missing = buffers.size() + PartitionBuffers.PAGE - getUsed();
    if (missing > 0 && acquireMemory(missing) < missing && buffers.size() >= FLOOR) {
      spillAll();
    }
    peak = Math.max(peak, buffers.size() + PartitionBuffers.PAGE);
  }

  /** Another thread's request is honoured at the next page: the pages are not shared. */
  @Override
  public long spill(long size, MemoryConsumer trigger) throws IOException {
    if (!Thread.currentThread().equals(writer)) {
      spillWanted = true;
      return 0;
    }
    return trigger == this && buffers.size() < FLOOR ? 0 : spillAll();
  }

  private long spillAll() throws IOException {
    spillWanted = false;
    records = 0;
    if (buffers.size() > 0) {
      if (spills == null) {
        spills = new SpillFile(temporaryFile.get(), codec);
      }
      long written = spills.write(buffers, partitions, encoder);
      // The bypass writer's temporary files hold the same bytes, and are not spills to Spark.
      if (rules.sorts()) {
        context.taskMetrics().incDiskBytesSpilled(written);
        context.taskMetrics().incMemoryBytesSpilled(buffers.size());
      }
    }
    return release();
  }

  private long release() {
    buffers.clear();
    long held = getUsed();
    freeMemory(held);
    return held;
  }

  /** Writes one partition's block, which is nothing if it has no records. Partitions ascend. */
  void writeBlock(int partition, OutputStream out) throws IOException {
    SpillFile spilled = spills != null && spills.has(partition) ? spills : null;
    if (spilled != null && codec.concatenates()) {
      spilled.copy(partition, out, false);
      spilled = null;
    }
    if (spilled != null || !buffers.isEmpty(partition)) {
      try (OutputStream block = encoder.begin(out)) {
        if (spilled != null) {
          spilled.copy(partition, block, true);
        }
        encoder.write(buffers, partition, block);
      }
    }
  }

  /** Call it after the last block. */
  void verify() throws IOException {
    if (spills != null) {
      spills.verify();
    }
  }

  @Override
  public void close() throws IOException {
    OPEN.decrementAndGet();
    context.taskMetrics().incPeakExecutionMemory(peak);
    release();
    if (spills != null) {
      spills.close();
    }
  }
}
