package io.railyard.spark.compat;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.util.function.Function;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.storage.BufferReleasingInputStream;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import scala.Option;

/**
 * A block from Spark's own fetcher that never ends early without an error. Spark takes the end of a
 * truncated local file for the end of the block, and its deserializers take some errors for an end
 * too. Here both are fetch failures, so this stream throws no {@link IOException}.
 */
public final class FetchedStream extends InputStream
    implements Function<IOException, RuntimeException> {
  private final InputStream in;
  private final ShuffleBlockFetcherIterator fetcher;
  private final ShuffleBlockFetcherIterator.SuccessFetchResult block;

  private FetchedStream(BufferReleasingInputStream in) throws ReflectiveOperationException {
    this.in = in;
    fetcher = (ShuffleBlockFetcherIterator) fetcherField().get(in);
    block = (ShuffleBlockFetcherIterator.SuccessFetchResult) blockField().get(fetcher);
  }

  /**
   * Wraps the stream that Spark's fetcher returned last. A stream from anywhere else is returned as
   * it is.
   */
  public static InputStream wrap(InputStream in) {
    return in instanceof BufferReleasingInputStream fetched
        ? (InputStream) SparkCompat.reflect(() -> new FetchedStream(fetched))
        : in;
  }

  /**
   * Returns the function that a deserializer calls when it cannot decode the result of {@link
   * #wrap}. The class is recognized by name, because a session's class loader may have its own
   * copy.
   */
  @SuppressWarnings("unchecked")
  public static Function<IOException, RuntimeException> failureOf(InputStream wrapped) {
    return wrapped.getClass().getName().equals(FetchedStream.class.getName())
        ? (Function<IOException, RuntimeException>) wrapped
        : UncheckedIOException::new;
  }

  /** Throws a fetch failure that names the block. */
  @Override
  public RuntimeException apply(IOException cause) {
    fetcher.throwFetchFailedException(
        block.blockId(), block.mapIndex(), block.address(), cause, Option.empty());
    throw new UncheckedIOException(cause);
  }

  @Override
  public int read() {
    try {
      return checkIfEnded(in.read());
    } catch (IOException e) {
      throw apply(e);
    }
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    try {
      return checkIfEnded(in.read(target, offset, length));
    } catch (IOException e) {
      throw apply(e);
    }
  }

  @Override
  public int available() {
    try {
      return in.available();
    } catch (IOException e) {
      throw apply(e);
    }
  }

  @Override
  public void close() throws IOException {
    in.close();
  }

  /**
   * At the end of the stream, checks that a local file was not truncated. Blocks from the network
   * or the fallback storage need no check, because they were received whole. A file that was
   * deleted after it was opened has been read whole too.
   */
  private int checkIfEnded(int result) throws IOException {
    if (result < 0 && block.buf() instanceof FileSegmentManagedBuffer segment) {
      File file = segment.getFile();
      long length = file.length();
      long end = segment.getOffset() + segment.getLength();
      if (length < end && file.exists()) {
        throw new IOException(
            "%s is truncated: it has %d bytes, and block %s ends at byte %d"
                .formatted(file, length, block.blockId(), end));
      }
    }
    return result;
  }

  static Field fetcherField() throws NoSuchFieldException {
    return SparkCompat.opened(BufferReleasingInputStream.class.getDeclaredField("iterator"));
  }

  static Field blockField() throws NoSuchFieldException {
    return SparkCompat.opened(ShuffleBlockFetcherIterator.class.getDeclaredField("currentResult"));
  }
}
