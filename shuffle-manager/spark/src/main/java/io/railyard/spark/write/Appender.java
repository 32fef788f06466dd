package io.railyard.spark.write;

import io.railyard.spark.compat.SparkCompat;
import io.railyard.transport.util.BulkOutputStream;
import java.io.IOException;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Serializes records into their partitions' buffers. For one thread. */
public interface Appender extends AutoCloseable {
  void append(int partition, Object key, Object value) throws IOException;

  @Override
  void close();

  static Appender of(Serializer serializer, PartitionBuffers buffers) {
    SparkCompat.RowFormat rows = SparkCompat.rowFormat(serializer);
    return rows != null ? new Rows(rows, buffers) : new Serialized(serializer, buffers);
  }

  /** Copies SQL's rows in as its serializer would write them: a length, then the bytes. */
  final class Rows implements Appender {
    private final SparkCompat.RowFormat format;
    private final PartitionBuffers buffers;
    private long bytes;

    private Rows(SparkCompat.RowFormat format, PartitionBuffers buffers) {
      this.format = format;
      this.buffers = buffers;
    }

    @Override
    public void append(int partition, Object key, Object value) throws IOException {
      UnsafeRow row = (UnsafeRow) value;
      buffers.appendRow(partition, row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
      bytes += row.getSizeInBytes();
    }

    /** Updates the serializer's size metric, from which adaptive execution plans. */
    @Override
    public void close() {
      if (format.dataSize() instanceof SQLMetric dataSize && bytes > 0) {
        dataSize.add(bytes);
      }
    }
  }

  /** Any relocatable serializer: one stream, flushed into the right partition after each record. */
  final class Serialized implements Appender {
    private static final ClassTag<Object> ANY = ClassTag$.MODULE$.Object();

    private final PartitionBuffers buffers;
    private final SerializationStream stream;
    private int partition = -1;

    private Serialized(Serializer serializer, PartitionBuffers buffers) {
      this.buffers = buffers;
      this.stream = serializer.newInstance().serializeStream(new Sink());
    }

    @Override
    public void append(int target, Object key, Object value) {
      partition = target;
      stream.writeKey(key, ANY).writeValue(value, ANY).flush();
    }

    @Override
    public void close() {
      partition = -1;
      stream.close();
    }

    /** Drops what is written outside a record, as Spark's serialized writer does. */
    private final class Sink extends BulkOutputStream {
      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        if (partition >= 0) {
          buffers.append(partition, bytes, offset, length);
        }
      }
    }
  }
}
