package io.railyard.spark.codec;

import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.function.BooleanSupplier;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.io.ZStdCompressionCodec;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;

/**
 * Compresses and encrypts shuffle blocks as the application's settings say, always in Spark's own
 * stream formats.
 */
public final class ShuffleCodec {
  private static final BlockId ANY_BLOCK = new ShuffleBlockId(0, 0, 0);

  /** Encodes one block after another. Not thread-safe. */
  public interface Encoder extends Closeable {
    /** Starts a block. Closing the result ends the block, and leaves {@code out} open. */
    OutputStream begin(OutputStream out) throws IOException;

    @Override
    default void close() throws IOException {}
  }

  private final SerializerManager manager;
  private final @Nullable CompressionCodec codec;
  private final boolean concatenates;
  private final boolean lz4;
  private final boolean zstd;
  private final int lz4BlockSize;

  public ShuffleCodec(SparkConf conf, SerializerManager manager) {
    this.manager = manager;
    codec =
        conf.getBoolean("spark.shuffle.compress", true)
            ? CompressionCodec$.MODULE$.createCodec(conf)
            : null;
    concatenates =
        !manager.encryptionEnabled()
            && (codec == null
                || CompressionCodec$.MODULE$.supportsConcatenationOfSerializedStreams(codec));
    lz4 = concatenates && codec != null && codec.getClass() == LZ4CompressionCodec.class;
    // Spark applies a strategy only to its ordinary stream.
    zstd =
        concatenates
            && codec != null
            && codec.getClass() == ZStdCompressionCodec.class
            && !conf.contains("spark.io.compression.zstd.strategy");
    lz4BlockSize = (int) conf.getSizeAsBytes("spark.io.compression.lz4.blockSize", "32k");
  }

  /** Whether concatenated blocks can be decoded as a single stream. */
  public boolean concatenates() {
    return concatenates;
  }

  /** Whether concatenated blocks can be both decoded and deserialized as a single stream. */
  public boolean canConcatenateRecords(Serializer serializer) {
    return concatenates && serializer.supportsRelocationOfSerializedObjects();
  }

  /** Returns a new encoder. For LZ4 and zstd, it reuses one compressor for all blocks. */
  public Encoder newEncoder() {
    if (lz4) {
      Lz4Output reused = new Lz4Output(lz4BlockSize);
      return reused::begin;
    }
    if (zstd) {
      return new ZstdEncoder(requireNonNull(codec));
    }
    return this::newStream;
  }

  /** Starts a block with a compressor of its own. Closing the result leaves {@code out} open. */
  public OutputStream newStream(OutputStream out) {
    return manager.wrapStream(ANY_BLOCK, new ForwardingStream(out));
  }

  /**
   * Whether a block should be written as one stream. LZ4 compresses each frame (32 KiB by default)
   * independently, so a block made of several streams compresses just as well. Other codecs may
   * compress worse that way, or cannot be concatenated at all.
   */
  public boolean needsOneStream() {
    return !lz4 && (codec != null || manager.encryptionEnabled());
  }

  /** Whether a decoder may hold native memory, which only closing it frees. */
  public boolean decodersMustBeClosed() {
    return needsOneStream();
  }

  /**
   * Decodes a block. While {@code verified} returns true, the input has already passed a checksum,
   * so LZ4's own hash is not checked.
   */
  public InputStream decode(InputStream in, BooleanSupplier verified) {
    return lz4 ? new Lz4Input(in, verified) : manager.wrapStream(ANY_BLOCK, in);
  }

  /**
   * Forwards writes to a target that can be changed. It does not forward {@code flush} or {@code
   * close}.
   */
  private static class ForwardingStream extends OutputStream {
    OutputStream target;

    ForwardingStream(OutputStream target) {
      this.target = target;
    }

    @Override
    public void write(int value) throws IOException {
      target.write(value);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      target.write(bytes, offset, length);
    }
  }

  /** Spark's continuous zstd stream ends a frame at each flush. */
  private static final class ZstdEncoder implements Encoder {
    private final ForwardingStream forwarder =
        new ForwardingStream(OutputStream.nullOutputStream());
    private final OutputStream compressor;

    ZstdEncoder(CompressionCodec codec) {
      compressor = codec.compressedContinuousOutputStream(forwarder);
    }

    @Override
    public OutputStream begin(OutputStream out) {
      forwarder.target = out;
      return new ForwardingStream(compressor) {
        @Override
        public void close() throws IOException {
          compressor.flush();
        }
      };
    }

    @Override
    public void close() throws IOException {
      forwarder.target = OutputStream.nullOutputStream();
      compressor.close();
    }
  }
}
