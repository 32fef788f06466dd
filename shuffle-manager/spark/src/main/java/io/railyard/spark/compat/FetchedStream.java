package io.railyard.spark.compat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.BufferReleasingInputStream;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import scala.Option;

/**
 * A block as Spark's own fetcher hands it to a deserializer. It turns its codec's errors into fetch
 * failures, but knows nothing of a deserializer's.
 */
public final class FetchedStream {
  private FetchedStream() {}

  /** Throws a fetch failure that names the block, if the stream is one of those. */
  public static RuntimeException fail(InputStream in, IOException cause) {
    if (in instanceof BufferReleasingInputStream) {
      try {
        List<Field> fields = fields();
        ((ShuffleBlockFetcherIterator) fields.get(0).get(in))
            .throwFetchFailedException(
                (BlockId) fields.get(1).get(in),
                fields.get(2).getInt(in),
                (BlockManagerId) fields.get(3).get(in),
                cause,
                Option.empty());
      } catch (ReflectiveOperationException e) {
        cause.addSuppressed(e);
      }
    }
    throw new UncheckedIOException(cause);
  }

  static List<Field> fields() throws NoSuchFieldException {
    List<Field> fields = new ArrayList<>();
    for (String name : List.of("iterator", "blockId", "mapIndex", "address")) {
      fields.add(SparkCompat.opened(BufferReleasingInputStream.class.getDeclaredField(name)));
    }
    return fields;
  }
}
