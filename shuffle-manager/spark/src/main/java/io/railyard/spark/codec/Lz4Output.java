package io.railyard.spark.codec;

import io.railyard.transport.util.BulkOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import net.jpountz.lz4.LZ4Compressor;
import net.jpountz.lz4.LZ4Factory;

/**
 * Writes the same format as Spark's LZ4 codec, but reuses one set of buffers for any number of
 * streams.
 */
final class Lz4Output extends BulkOutputStream {
  private static final LZ4Compressor COMPRESSOR = LZ4Factory.fastestInstance().fastCompressor();

  private final byte[] plain;
  private final ByteBuffer frame;
  private final int level;
  private OutputStream out = OutputStream.nullOutputStream();
  private int filled;

  Lz4Output(int blockSize) {
    if (blockSize < 64 || blockSize > 32 << 20) {
      throw new IllegalArgumentException(
          "spark.io.compression.lz4.blockSize must be from 64 bytes to 32m");
    }
    plain = new byte[blockSize];
    frame =
        ByteBuffer.wrap(new byte[Lz4Frames.HEADER + COMPRESSOR.maxCompressedLength(blockSize)])
            .order(ByteOrder.LITTLE_ENDIAN);
    level = Math.max(0, 32 - Integer.numberOfLeadingZeros(blockSize - 1) - Lz4Frames.LEVEL_BASE);
  }

  /** Starts a stream, which {@link #close} ends. */
  OutputStream begin(OutputStream target) {
    out = target;
    filled = 0;
    return this;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    for (int done = 0, step; done < length; done += step) {
      step = Math.min(length - done, plain.length - filled);
      System.arraycopy(bytes, offset + done, plain, filled, step);
      filled += step;
      if (filled == plain.length) {
        compress();
      }
    }
  }

  /** Writes the first {@code length} bytes of the array in uncompressed frames. */
  void writeUncompressed(byte[] bytes, int length) throws IOException {
    if (filled > 0) {
      compress();
    }
    for (int done = 0, step; done < length; done += step) {
      step = Math.min(length - done, plain.length);
      frame.put(Lz4Frames.HEADER, bytes, done, step);
      emit(Lz4Frames.RAW, step, step, Lz4Frames.hash(bytes, done, step));
    }
  }

  @Override
  public void close() throws IOException {
    if (filled > 0) {
      compress();
    }
    emit(Lz4Frames.RAW, 0, 0, 0);
  }

  @SuppressWarnings("ByteBufferBackingArray") // It wraps a whole array.
  private void compress() throws IOException {
    int hash = Lz4Frames.hash(plain, 0, filled);
    int payloadLength = COMPRESSOR.compress(plain, 0, filled, frame.array(), Lz4Frames.HEADER);
    if (payloadLength < filled) {
      emit(Lz4Frames.COMPRESSED, payloadLength, filled, hash);
    } else {
      frame.put(Lz4Frames.HEADER, plain, 0, filled);
      emit(Lz4Frames.RAW, filled, filled, hash);
    }
    filled = 0;
  }

  @SuppressWarnings("ByteBufferBackingArray") // It wraps a whole array.
  private void emit(int method, int payloadLength, int original, int hash) throws IOException {
    frame
        .clear()
        .putLong(Lz4Frames.MAGIC)
        .put((byte) (method | level))
        .putInt(payloadLength)
        .putInt(original)
        .putInt(hash);
    out.write(frame.array(), 0, Lz4Frames.HEADER + payloadLength);
  }
}
