package io.railyard.spark.write;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.memory.MemoryManager;

/**
 * How much heap one map task may use without asking Spark's memory manager. All running map tasks
 * together take a tenth of Spark's pool, or of the free heap if a job's own objects leave less.
 */
final class HeapShare implements AutoCloseable {
  private static final int DIVISOR = 10;
  private static final AtomicInteger WRITERS = new AtomicInteger();

  /** Only the pools of long-lived objects support a usage threshold. */
  private static final List<MemoryPoolMXBean> OLD_GENERATION =
      ManagementFactory.getMemoryPoolMXBeans().stream()
          .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported())
          .toList();

  private final long sparksPool;

  HeapShare(MemoryManager memory) {
    sparksPool = memory.maxOnHeapStorageMemory() + memory.onHeapExecutionMemoryUsed();
    WRITERS.incrementAndGet();
  }

  /** The current share, which changes as tasks start and end and as the heap fills. */
  long bytes() {
    long heap = Runtime.getRuntime().maxMemory();
    long available = sparksPool;
    for (MemoryPoolMXBean pool : OLD_GENERATION) {
      MemoryUsage usage = pool.getUsage();
      double used = (double) usage.getUsed() / (usage.getMax() > 0 ? usage.getMax() : heap);
      available = Math.min(available, (long) (heap * (1 - used)));
    }
    return available / DIVISOR / WRITERS.get();
  }

  @Override
  public void close() {
    WRITERS.decrementAndGet();
  }
}
