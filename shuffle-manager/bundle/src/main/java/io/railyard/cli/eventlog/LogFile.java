package io.railyard.cli.eventlog;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import com.ning.compress.lzf.LZFInputStream;
import com.ning.compress.lzf.util.ChunkDecoderFactory;
import io.railyard.transport.util.BulkInputStream;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import net.jpountz.lz4.LZ4BlockInputStream;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.xxhash.XXHashFactory;
import org.jspecify.annotations.Nullable;
import org.xerial.snappy.SnappyError;
import org.xerial.snappy.SnappyInputStream;

/**
 * The decompressed bytes of one file of a log. As in Spark, the file's extension names the codec.
 * If the file stops in the middle of a block, as a log in progress may, the stream ends after the
 * last whole block.
 */
final class LogFile extends BulkInputStream {
  /** A thousand times Spark's default. A corrupt length must not exhaust the heap. */
  private static final int MAX_SNAPPY_BLOCK = 32 << 20;

  /** The checksum seed that Spark uses, which is lz4-java's default. */
  private static final int LZ4_SEED = 0x9747b28c;

  private final String codec;
  private final EofTrackingStream file;
  private @Nullable InputStream decompressed;
  private boolean ended;

  LogFile(Path path) throws IOException {
    String name = path.getFileName().toString().replaceFirst("\\.(inprogress|compact)$", "");
    codec = name.substring(name.lastIndexOf('.') + 1);
    file = new EofTrackingStream(new BufferedInputStream(Files.newInputStream(path), 1 << 16));
  }

  private InputStream decoder() throws IOException {
    return switch (codec) {
      case "zstd" -> new ZstdInputStreamNoFinalizer(file).setContinuous(true);
      case "snappy" -> new SnappyInputStream(file, MAX_SNAPPY_BLOCK);
      case "lzf" -> new LZFInputStream(ChunkDecoderFactory.safeInstance(), file);
      case "lz4" ->
          LZ4BlockInputStream.newBuilder()
              .withDecompressor(LZ4Factory.safeInstance().safeDecompressor())
              .withChecksum(XXHashFactory.safeInstance().newStreamingHash32(LZ4_SEED).asChecksum())
              .withStopOnEmptyBlock(false)
              .build(file);
      default -> file;
    };
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    try {
      if (decompressed == null && !ended) {
        decompressed = decoder();
      }
      int count = decompressed == null || ended ? -1 : decompressed.read(into, offset, length);
      ended = count < 0;
      return count;
    } catch (IOException | RuntimeException | SnappyError e) {
      if (!file.ended) {
        throw new IOException("its " + codec + " data is damaged: " + e.getMessage(), e);
      }
      ended = true;
      return -1;
    }
  }

  /** Whether a read has reached the end of the stream. */
  boolean hasEnded() {
    return ended;
  }

  @Override
  public void close() throws IOException {
    (decompressed == null ? file : decompressed).close();
  }

  private static final class EofTrackingStream extends BulkInputStream {
    private final InputStream in;
    boolean ended;

    EofTrackingStream(InputStream in) {
      this.in = in;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      int count = in.read(into, offset, length);
      ended = count < 0;
      return count;
    }

    @Override
    public void close() throws IOException {
      in.close();
    }
  }
}
