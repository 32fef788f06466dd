package io.railyard.spark;

import io.railyard.transport.util.LogOnce;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.apache.spark.Aggregator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.checksum.RowBasedChecksum;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.collection.ExternalSorter;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.math.Ordering;

/** Everything that differs between Spark's releases, or that Spark keeps private. */
final class SparkCompat {
  private static final Logger LOG = LoggerFactory.getLogger(SparkCompat.class);
  private static final String ROW_SERIALIZER = "org.apache.spark.sql.execution.UnsafeRowSerializer";
  private static final LogOnce LOGGED = new LogOnce();

  /** From 4.1 a writer feeds row checksums and reports them in its status (SPARK-51756). */
  private static final boolean HAS_ROW_CHECKSUMS =
      Arrays.stream(ShuffleDependency.class.getMethods())
          .anyMatch(method -> method.getName().equals("rowBasedChecksums"));

  private SparkCompat() {}

  /** The private state of SQL's row serializer. */
  record RowFormat(int fields, @Nullable Object dataSize) {}

  /** Lets Spark notice that a retried stage wrote other rows. */
  interface RowChecksums {
    void update(int partition, Object key, Object value);

    long value();
  }

  /** Returns null unless the serializer is SQL's own and is built as we expect. */
  static @Nullable RowFormat rowFormat(Serializer serializer) {
    if (!serializer.getClass().getName().equals(ROW_SERIALIZER) || !Platform.unaligned()) {
      return null;
    }
    try {
      Field fields = serializer.getClass().getDeclaredField("numFields");
      Field dataSize = serializer.getClass().getDeclaredField("dataSize");
      fields.setAccessible(true);
      dataSize.setAccessible(true);
      return new RowFormat(fields.getInt(serializer), dataSize.get(serializer));
    } catch (ReflectiveOperationException e) {
      if (LOGGED.first(ROW_SERIALIZER)) {
        LOG.warn("The fast path for SQL rows is off in this Spark release: {}", e.toString());
      }
      return null;
    }
  }

  /** Returns null if the shuffle has none. */
  static @Nullable RowChecksums rowChecksums(ShuffleDependency<?, ?, ?> dependency) {
    return HAS_ROW_CHECKSUMS ? Since41.rowChecksums(dependency) : null;
  }

  static MapStatus mapStatus(BlockManagerId server, long[] lengths, long mapId, long rowChecksum) {
    if (HAS_ROW_CHECKSUMS) {
      return MapStatus$.MODULE$.apply(server, lengths, mapId, rowChecksum);
    }
    return (MapStatus)
        reflect(
            () ->
                MapStatus$.class
                    .getMethod("apply", BlockManagerId.class, long[].class, long.class)
                    .invoke(MapStatus$.MODULE$, server, lengths, mapId));
  }

  /** A reduce-side sorter. From 4.1 its constructor also takes row checksums. */
  @SuppressWarnings("unchecked")
  static <K, V, C> ExternalSorter<K, V, C> sorter(
      TaskContext context,
      Option<Aggregator<K, V, C>> aggregator,
      Option<Ordering<K>> ordering,
      Serializer serializer) {
    if (HAS_ROW_CHECKSUMS) {
      return Since41.sorter(context, aggregator, ordering, serializer);
    }
    return reflect(
        () ->
            ExternalSorter.class
                .getConstructor(
                    TaskContext.class, Option.class, Option.class, Option.class, Serializer.class)
                .newInstance(context, aggregator, Option.empty(), ordering, serializer));
  }

  /** The memory store needs a resolver subclass, and 3.5 shares no constructor with 4.x. */
  static Optional<String> whyNoMemoryStore() {
    return Arrays.stream(IndexShuffleBlockResolver.class.getConstructors())
            .anyMatch(c -> Arrays.equals(c.getParameterTypes(), new Class<?>[] {SparkConf.class}))
        ? Optional.empty()
        : Optional.of("the memory store needs Spark 4");
  }

  private static <T> T reflect(Callable<T> call) {
    try {
      return call.call();
    } catch (Exception e) {
      throw new IllegalStateException("Railyard does not know this Spark release", e);
    }
  }

  /** Loaded only where its types exist. */
  private static final class Since41 {
    static @Nullable RowChecksums rowChecksums(ShuffleDependency<?, ?, ?> dependency) {
      RowBasedChecksum[] sums = dependency.rowBasedChecksums();
      if (sums == null || sums.length == 0) {
        return null;
      }
      return new RowChecksums() {
        @Override
        public void update(int partition, Object key, Object value) {
          sums[partition].update(key, value);
        }

        @Override
        public long value() {
          return RowBasedChecksum.getAggregatedChecksumValue(sums);
        }
      };
    }

    static <K, V, C> ExternalSorter<K, V, C> sorter(
        TaskContext context,
        Option<Aggregator<K, V, C>> aggregator,
        Option<Ordering<K>> ordering,
        Serializer serializer) {
      return new ExternalSorter<>(
          context, aggregator, Option.empty(), ordering, serializer, new RowBasedChecksum[0]);
    }
  }
}
