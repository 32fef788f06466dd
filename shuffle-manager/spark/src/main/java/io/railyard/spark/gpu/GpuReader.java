package io.railyard.spark.gpu;

import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.shuffle.fetch.GpuFetch;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.protocol.GpuBuffer;
import io.railyard.spark.fetch.TaskFetch;
import io.railyard.spark.read.RecordIterator;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.transport.memory.GpuArena;
import io.railyard.transport.memory.GpuDriver;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Queue;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/**
 * A {@code GpuShuffle}'s buffers: first those still on their owners' GPUs, then ordinary blocks.
 */
public final class GpuReader extends AbstractIterator<Product2<Object, Object>> {
  private final ExecutorRuntime executor;
  private final GpuArena gpu;
  private final ShuffleDependency<?, ?, ?> dependency;
  private final TaskFetch fetch;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;
  private final Queue<Map.Entry<OwnerBlocks, GpuFetch>> owners = new ArrayDeque<>();
  private final Queue<GpuBuffer> ready = new ArrayDeque<>();
  private final @Nullable TaskGpu taskGpu;
  private @Nullable RecordIterator ordinaryBlocks;
  private @Nullable Slice current;

  public GpuReader(
      ExecutorRuntime executor,
      ShuffleDependency<?, ?, ?> dependency,
      TaskFetch fetch,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    this.executor = executor;
    this.gpu = executor.gpu();
    this.dependency = dependency;
    this.fetch = fetch;
    this.context = context;
    this.metrics = metrics;
    GpuDriver assigned = executor.otherGpuOf(context);
    taskGpu = assigned == null ? null : new TaskGpu(assigned);
    List<OwnerBlocks> all =
        new ArrayList<>(
            executor.settings().store() == ShuffleParameters.Store.GPU
                ? fetch.reachableOwners()
                : List.of());
    Collections.shuffle(all);
    all.forEach(
        owner ->
            owners.add(
                Map.entry(
                    owner, executor.fetcher().openOnGpu(dependency.shuffleId(), owner, fetch))));
    context.addTaskCompletionListener((TaskCompletionListener) ended -> close());
  }

  @Override
  public boolean hasNext() {
    while (ready.isEmpty() && !owners.isEmpty()) {
      GpuFetch owner = owners.element().getValue();
      if (owner.isDone()) {
        fetch.narrow(owners.remove().getKey(), owner.left());
        continue;
      }
      try {
        ready.addAll(owner.nextBatch());
      } catch (IOException e) {
        throw fetch.fail(e);
      }
    }
    return !ready.isEmpty() || ordinaryBlocks().hasNext();
  }

  private RecordIterator ordinaryBlocks() {
    if (ordinaryBlocks == null) {
      BufferFormat format = new BufferFormat();
      ordinaryBlocks =
          new RecordIterator(
              executor.codec(),
              dependency.serializer(),
              fetch,
              context,
              metrics,
              in -> format.read(in, gpu));
    }
    return ordinaryBlocks;
  }

  @Override
  public Product2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    releaseCurrent();
    GpuBuffer direct = ready.poll();
    Tuple2<Object, Object> record =
        direct != null
            ? new Tuple2<>(direct.partition(), direct.memory())
            : ordinaryBlocks().next();
    metrics.incRecordsRead(direct != null ? 1 : 0);
    Slice buffer = (Slice) record._2();
    current = buffer;
    try {
      long address = taskGpu == null ? buffer.deviceAddress() : taskGpu.copy(buffer);
      return new Tuple2<>(record._1(), new long[] {address, buffer.length()});
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Frees the buffer that the task had last, after waiting for kernels that may still be reading
   * it.
   */
  private void releaseCurrent() {
    try (Slice buffer = current) {
      current = null;
      if (buffer != null) {
        gpu.synchronize();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void close() {
    ready.forEach(buffer -> buffer.memory().close());
    try (taskGpu) {
      releaseCurrent();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
