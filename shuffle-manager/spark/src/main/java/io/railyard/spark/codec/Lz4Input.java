package io.railyard.spark.codec;

import io.railyard.transport.util.BulkInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.BooleanSupplier;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;

/**
 * Reads any number of concatenated streams of Spark's LZ4 codec. It decompresses straight into the
 * caller's array when a frame fits there. Unlike lz4-java's reader, it always reports a truncated
 * stream as an error.
 */
final class Lz4Input extends BulkInputStream {
  private static final LZ4SafeDecompressor DECOMPRESSOR =
      LZ4Factory.fastestInstance().safeDecompressor();

  private final InputStream in;
  private final BooleanSupplier verified;
  private final byte[] headerBytes = new byte[Lz4Frames.HEADER];
  private final ByteBuffer header = ByteBuffer.wrap(headerBytes).order(ByteOrder.LITTLE_ENDIAN);
  private byte[] compressed = new byte[0];
  private byte[] plain = new byte[0];
  private int position;
  private int limit;
  private boolean inStream;

  /**
   * A frame's hash is not checked while {@code verified} returns true, which means that the input
   * has already passed a stronger checksum.
   */
  Lz4Input(InputStream in, BooleanSupplier verified) {
    this.in = in;
    this.verified = verified;
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    if (position == limit && length > 0) {
      int size = nextFrame();
      if (size < 0) {
        return -1;
      }
      if (size <= length) {
        decode(target, offset, size);
        return size;
      }
      plain = plain.length < size ? new byte[size] : plain;
      decode(plain, 0, size);
      position = 0;
      limit = size;
    }
    int count = Math.min(length, limit - position);
    System.arraycopy(plain, position, target, offset, count);
    position += count;
    return count;
  }

  @Override
  public void close() throws IOException {
    in.close();
  }

  /**
   * Reads the header of the next frame that is not empty. Returns the frame's uncompressed length,
   * or -1 at the end of the input.
   */
  private int nextFrame() throws IOException {
    while (true) {
      int count = in.readNBytes(headerBytes, 0, headerBytes.length);
      if (count == 0 && !inStream) {
        return -1;
      }
      if (count < headerBytes.length) {
        throw truncated();
      }
      int size = header.getInt(13);
      boolean lengthsAgree =
          method() == Lz4Frames.RAW
              ? payloadLength() == size
              : method() == Lz4Frames.COMPRESSED && payloadLength() > 0 && payloadLength() < size;
      if (header.getLong(0) != Lz4Frames.MAGIC
          || size < 0
          || size > 1 << (Lz4Frames.LEVEL_BASE + (header.get(8) & 0x0F))
          || !lengthsAgree) {
        throw new IOException("an LZ4 frame has a corrupt header");
      }
      inStream = size > 0;
      if (inStream) {
        return size;
      }
    }
  }

  private void decode(byte[] target, int offset, int size) throws IOException {
    boolean checked = verified.getAsBoolean();
    if (method() == Lz4Frames.RAW) {
      readFully(target, offset, size);
    } else {
      int count = payloadLength();
      compressed = compressed.length < count ? new byte[size] : compressed;
      readFully(compressed, 0, count);
      try {
        if (DECOMPRESSOR.decompress(compressed, 0, count, target, offset, size) != size) {
          throw new IOException("an LZ4 frame is shorter than its header says");
        }
      } catch (LZ4Exception e) {
        throw new IOException("an LZ4 frame is corrupt", e);
      }
    }
    // Ask again, because the fetch may have switched to another source in the middle of the frame.
    if (!(checked && verified.getAsBoolean())
        && Lz4Frames.hash(target, offset, size) != header.getInt(17)) {
      throw new IOException("an LZ4 frame does not match its hash");
    }
  }

  private int method() {
    return header.get(8) & 0xF0;
  }

  private int payloadLength() {
    return header.getInt(9);
  }

  private void readFully(byte[] target, int offset, int length) throws IOException {
    if (in.readNBytes(target, offset, length) < length) {
      throw truncated();
    }
  }

  private static IOException truncated() {
    return new IOException("an LZ4 stream is cut short");
  }
}
