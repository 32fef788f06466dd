package io.railyard.spark.gpu;

import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.shuffle.protocol.GpuBuffer;
import io.railyard.shuffle.store.GpuOutput;
import io.railyard.shuffle.store.OutputListener;
import io.railyard.spark.codec.ShuffleCodec;
import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.metrics.TaskCounters;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.spark.write.Appender;
import io.railyard.spark.write.OnePassWriter;
import io.railyard.spark.write.PartitionBuffers;
import io.railyard.spark.write.SinkMapOutputWriter;
import io.railyard.transport.memory.GpuArena;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Keeps a {@code GpuShuffle}'s buffers on the GPU. If they do not all fit, the ordinary writer
 * writes them all.
 */
public final class GpuWriter extends ShuffleWriter<Object, Object> {
  private final ExecutorRuntime executor;
  private final GpuArena gpu;
  private final IndexShuffleBlockResolver resolver;
  private final int shuffleId;
  private final int partitions;
  private final long mapId;
  private final ShuffleWriteMetricsReporter metrics;
  private final OnePassWriter<Object, Object> overflow;
  private long @Nullable [] keptLengths;

  public GpuWriter(
      ExecutorRuntime executor,
      IndexShuffleBlockResolver resolver,
      BaseShuffleHandle<Object, Object, ?> stock,
      long mapId,
      TaskContext context,
      ShuffleWriteMetricsReporter metrics,
      TaskCounters counters) {
    this.executor = executor;
    this.gpu = executor.gpu();
    this.resolver = resolver;
    this.shuffleId = stock.shuffleId();
    this.partitions = stock.dependency().partitioner().numPartitions();
    this.mapId = mapId;
    this.metrics = metrics;
    overflow =
        new OnePassWriter<>(
            executor,
            resolver,
            stock,
            mapId,
            context,
            metrics,
            counters,
            this::appender,
            OutputListener.NONE);
  }

  @Override
  public void write(Iterator<Product2<Object, Object>> records) throws IOException {
    GpuOutput output =
        new GpuOutput(gpu, encoder(executor, resolver, shuffleId, mapId, partitions));
    try {
      boolean keep = executor.store() == ShuffleParameters.Store.GPU;
      List<Product2<Object, Object>> refused = new ArrayList<>();
      while (keep && records.hasNext()) {
        Product2<Object, Object> record = records.next();
        try (Slice buffer = hold(record._2())) {
          keep = output.tryAdd((Integer) record._1(), buffer);
        }
        if (!keep) {
          refused.add(record);
        }
      }
      if (keep) {
        commit(output);
      } else {
        overflow.write(
            concat(
                Stream.concat(
                        output.buffers().stream()
                            .map(kept -> new Tuple2<Object, Object>(kept.partition(), kept)),
                        refused.stream())
                    .iterator(),
                records));
      }
    } finally {
      if (keptLengths == null) {
        output.close();
      }
    }
  }

  private Slice hold(Object value) throws IOException {
    if (value instanceof GpuBuffer kept) {
      return kept.share();
    }
    long[] range = (long[]) value;
    return range[1] == 0 ? gpu.allocateTarget(0) : gpu.borrow(range[0], range[1]);
  }

  private void commit(GpuOutput output) {
    long[] lengths = new long[partitions];
    for (GpuBuffer buffer : output.buffers()) {
      // Never 0, which would tell reducers that there is no block.
      lengths[buffer.partition()] += BufferFormat.HEADER + (long) buffer.length();
      metrics.incBytesWritten(buffer.length());
      metrics.incRecordsWritten(1);
    }
    executor.outputs().putOnGpu(shuffleId, mapId, output);
    keptLengths = lengths;
  }

  private Appender appender(PartitionBuffers buffers) {
    BufferFormat format = new BufferFormat();
    return new Appender() {
      @Override
      public void append(int partition, Object key, Object value) throws IOException {
        try (Slice buffer = hold(value)) {
          format.write(
              partition,
              buffer,
              (bytes, offset, length) -> buffers.append(partition, bytes, offset, length));
        }
      }

      @Override
      public void close() {}
    };
  }

  /** This is static because the encoder outlives the task, and must not keep the writer alive. */
  private static GpuOutput.Encoder encoder(
      ExecutorRuntime executor,
      IndexShuffleBlockResolver resolver,
      int shuffleId,
      long mapId,
      int partitions) {
    return output -> {
      BufferFormat format = new BufferFormat();
      try (SinkMapOutputWriter file =
              new SinkMapOutputWriter(
                  executor, resolver, shuffleId, mapId, partitions, OutputListener.NONE);
          ShuffleCodec.Encoder codec = executor.codec().newEncoder()) {
        for (var block :
            output.buffers().stream()
                .collect(
                    Collectors.groupingBy(GpuBuffer::partition, TreeMap::new, Collectors.toList()))
                .entrySet()) {
          try (OutputStream out = codec.begin(file.beginBlock(block.getKey()))) {
            for (GpuBuffer kept : block.getValue()) {
              try (Slice buffer = kept.share()) {
                format.write(kept.partition(), buffer, out::write);
              }
            }
          }
        }
        file.commitAllPartitions(new long[0]);
      }
    };
  }

  private static <T> Iterator<T> concat(java.util.Iterator<? extends T> first, Iterator<T> second) {
    return new AbstractIterator<>() {
      @Override
      public boolean hasNext() {
        return first.hasNext() || second.hasNext();
      }

      @Override
      public T next() {
        return first.hasNext() ? first.next() : second.next();
      }
    };
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    return success && keptLengths != null
        ? Option.apply(
            SparkCompat.mapStatus(
                executor.env().blockManager().shuffleServerId(), keptLengths, mapId, 0))
        : overflow.stop(success);
  }

  @Override
  public long[] getPartitionLengths() {
    return keptLengths != null ? keptLengths : overflow.getPartitionLengths();
  }
}
