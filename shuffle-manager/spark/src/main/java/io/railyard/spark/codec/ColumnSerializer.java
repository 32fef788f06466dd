package io.railyard.spark.codec;

import io.railyard.spark.compat.FetchedStream;
import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.compat.Unchecked;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.reflect.ClassTag;

/**
 * Replaces SQL's serializer in a shuffle's dependency, so that any reader of the blocks can decode
 * batches of columns. This serializer still writes plain rows, because Spark's writers move records
 * one by one. Only a {@link RowPacker} writes batches.
 */
public final class ColumnSerializer extends UnsafeRowSerializer implements IntSupplier {
  private static final long serialVersionUID = 1;

  private final int fields;
  private final int shuffleId;
  private final AtomicInteger faults;

  ColumnSerializer(int fields, @Nullable SQLMetric dataSize, int shuffleId, AtomicInteger faults) {
    super(fields, dataSize);
    this.fields = fields;
    this.shuffleId = shuffleId;
    this.faults = faults;
  }

  /**
   * Replaces the dependency's serializer. Call it on the driver, before any task has been given the
   * dependency.
   */
  public static void install(
      int shuffleId,
      ShuffleDependency<?, ?, ?> dependency,
      SparkCompat.RowFormat rows,
      EncodingFaults faults) {
    SparkCompat.setSerializer(
        dependency,
        new ColumnSerializer(
            rows.fields(), (SQLMetric) rows.dataSize(), shuffleId, faults.register(shuffleId)));
  }

  /**
   * Returns, in a task, the number of {@link EncodingFaults} that the driver had handled when it
   * submitted the task's stage attempt. Callers use a JDK interface because a session's class
   * loader may have its own copy of this class.
   */
  @Override
  public int getAsInt() {
    return faults.get();
  }

  @Override
  public SerializerInstance newInstance() {
    return new Instance(super.newInstance());
  }

  private final class Instance extends SerializerInstance {
    private final SerializerInstance stock;

    Instance(SerializerInstance stock) {
      this.stock = stock;
    }

    @Override
    public DeserializationStream deserializeStream(InputStream stream) {
      InputStream in = FetchedStream.wrap(stream);
      return new Rows(
          in,
          new RowIterator(
              in,
              fields,
              EncodingFaults.handler(shuffleId, faults.get(), FetchedStream.failureOf(in))));
    }

    @Override
    public SerializationStream serializeStream(OutputStream out) {
      return stock.serializeStream(out);
    }

    @Override
    public <T> ByteBuffer serialize(T value, ClassTag<T> type) {
      return stock.serialize(value, type);
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassTag<T> type) {
      return stock.deserialize(bytes, type);
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassLoader loader, ClassTag<T> type) {
      return stock.deserialize(bytes, loader, type);
    }
  }

  private static final class Rows extends DeserializationStream {
    private final InputStream in;
    private final RowIterator rows;

    Rows(InputStream in, RowIterator rows) {
      this.in = in;
      this.rows = rows;
    }

    @Override
    public scala.collection.Iterator<Tuple2<Object, Object>> asKeyValueIterator() {
      return new AbstractIterator<>() {
        private boolean closed;

        /** Spark's fetcher frees a block when its stream is closed. */
        @Override
        public boolean hasNext() {
          if (!closed && !rows.hasNext()) {
            closed = true;
            close();
          }
          return !closed;
        }

        @Override
        public Tuple2<Object, Object> next() {
          return rows.next();
        }
      };
    }

    /** Keys are not written. */
    @Override
    public <T> @Nullable T readKey(ClassTag<T> type) {
      return null;
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T readValue(ClassTag<T> type) {
      if (!rows.hasNext()) {
        throw Unchecked.raise(new EOFException());
      }
      return (T) rows.next()._2();
    }

    @Override
    public <T> T readObject(ClassTag<T> type) {
      throw new UnsupportedOperationException("SQL's rows are read as keys and values");
    }

    @Override
    public void close() {
      try {
        in.close();
      } catch (IOException e) {
        throw Unchecked.raise(e);
      }
    }
  }
}
