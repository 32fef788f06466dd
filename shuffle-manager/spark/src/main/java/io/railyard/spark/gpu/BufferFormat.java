package io.railyard.spark.gpu;

import io.railyard.transport.memory.GpuArena;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * GPU buffers as the records of an ordinary block, for outputs that leave the GPU.
 *
 * <pre>
 * partition:4 length:4 bytes
 * </pre>
 */
final class BufferFormat {
  static final int HEADER = 2 * Integer.BYTES;

  private final byte[] bytes = new byte[256 << 10];

  /** Takes bytes. */
  interface Sink {
    void write(byte[] bytes, int offset, int length) throws IOException;
  }

  void write(int partition, Slice buffer, Sink out) throws IOException {
    ByteBuffer.wrap(bytes).putInt(partition).putInt((int) buffer.length());
    out.write(bytes, 0, HEADER);
    for (long at = 0; at < buffer.length(); at += bytes.length) {
      int count = (int) Math.min(bytes.length, buffer.length() - at);
      buffer.copyTo(at, ByteBuffer.wrap(bytes, 0, count));
      out.write(bytes, 0, count);
    }
  }

  /** Each record's value is a new slice of GPU memory, which the caller closes. */
  Iterator<Tuple2<Object, Object>> read(InputStream in, GpuArena gpu) {
    return new AbstractIterator<>() {
      private byte @Nullable [] header;

      @Override
      public boolean hasNext() {
        return header().length > 0;
      }

      private byte[] header() {
        try {
          header = header == null ? in.readNBytes(HEADER) : header;
          return header;
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }

      @Override
      public Tuple2<Object, Object> next() {
        ByteBuffer fields = ByteBuffer.wrap(header());
        header = null;
        try {
          if (fields.remaining() < HEADER || fields.getInt(Integer.BYTES) < 0) {
            throw cut();
          }
          return new Tuple2<>(fields.getInt(), upload(in, gpu, fields.getInt()));
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    };
  }

  private Slice upload(InputStream in, GpuArena gpu, int length) throws IOException {
    try (Slice buffer = gpu.allocateTarget(length)) {
      for (long at = 0; at < length; at += bytes.length) {
        int count = (int) Math.min(bytes.length, length - at);
        if (in.readNBytes(bytes, 0, count) < count) {
          throw cut();
        }
        buffer.copyFrom(at, ByteBuffer.wrap(bytes, 0, count));
      }
      return buffer.share();
    }
  }

  private static IOException cut() {
    return new IOException("a block of GPU buffers is cut short or corrupt");
  }
}
