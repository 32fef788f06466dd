package io.railyard.spark.fetch;

import io.railyard.spark.codec.ShuffleCodec;
import io.railyard.spark.compat.FetchedStream;
import io.railyard.spark.peers.DepartureWatcher;
import io.railyard.spark.runtime.SparkSettings;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.TempShuffleReadMetrics;
import org.apache.spark.internal.config.package$;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.SystemClock;
import org.jspecify.annotations.Nullable;
import scala.Function2;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.AbstractIterator;
import scala.collection.Seq;

/** Spark's own fetcher, for the blocks that the transport does not carry. */
public final class StockFetch {
  private final SparkEnv env;
  private final ShuffleCodec codec;
  private final TaskContext context;
  private final boolean batches;
  private final Supplier<BlockStoreClient> clients;

  /** See {@link WatchedClient} for the last two. */
  StockFetch(
      SparkEnv env,
      ShuffleCodec codec,
      TaskContext context,
      boolean batches,
      @Nullable DepartureWatcher departures,
      Consumer<String> reached) {
    this.env = env;
    this.codec = codec;
    this.context = context;
    this.batches = batches;
    clients =
        () ->
            new WatchedClient(env.blockManager().blockStoreClient(), context, departures, reached);
  }

  /** Starts on all the blocks of a reader that has no transport. Each stream is one, decoded. */
  public static Iterator<InputStream> everything(
      SparkSettings settings,
      ShuffleDependency<?, ?, ?> dependency,
      int startMap,
      int endMap,
      int start,
      int end,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    SparkEnv env = SparkEnv.get();
    ShuffleCodec codec = new ShuffleCodec(env.conf(), env.serializerManager());
    boolean batches = inBatches(settings, codec, dependency, start, end, context);
    return new StockFetch(env, codec, context, batches, null, reached -> {})
        .start(
            ListedBlocks.of(env, dependency.shuffleId(), startMap, endMap, start, end),
            metrics,
            bytes -> {});
  }

  /** Whether Spark would fetch a map's blocks for that range of partitions as one. */
  static boolean inBatches(
      SparkSettings settings,
      ShuffleCodec codec,
      ShuffleDependency<?, ?, ?> dependency,
      int start,
      int end,
      TaskContext context) {
    return SortShuffleManager.canUseBatchFetch(start, end, context)
        && codec.joins(dependency.serializer())
        && !settings.oldProtocol();
  }

  /** Starts fetching. Each stream is one block, decoded, as a {@link FetchedStream}. */
  Iterator<InputStream> start(
      List<ListedBlocks> owners, ShuffleReadMetricsReporter metrics, LongConsumer carried) {
    var blocks =
        fetch(
            owners,
            batches,
            metrics,
            (block, raw) -> codec.decode(new Counted(raw, carried), () -> false));
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return blocks.hasNext();
      }

      @Override
      public InputStream next() {
        return FetchedStream.wrap(blocks.next()._2());
      }
    };
  }

  /** The first of these blocks as it is stored. It is not counted in the task's metrics. */
  InputStream raw(ListedBlocks listed) {
    return fetch(List.of(listed.first()), false, new TempShuffleReadMetrics(), (block, raw) -> raw)
        .next()
        ._2();
  }

  private scala.collection.Iterator<Tuple2<BlockId, InputStream>> fetch(
      List<ListedBlocks> owners,
      boolean inBatches,
      ShuffleReadMetricsReporter metrics,
      Function2<BlockId, InputStream, InputStream> decoder) {
    SparkConf conf = env.conf();
    package$ config = package$.MODULE$;
    Iterator<ListedBlocks> each = owners.iterator();
    return new ShuffleBlockFetcherIterator(
            context,
            clients.get(),
            env.blockManager(),
            env.mapOutputTracker(),
            new AbstractIterator<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>>() {
              @Override
              public boolean hasNext() {
                return each.hasNext();
              }

              @Override
              public Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>> next() {
                ListedBlocks listed = each.next();
                return new Tuple2<>(listed.owner(), listed.blocks());
              }
            },
            decoder,
            (Long) conf.get(config.REDUCER_MAX_SIZE_IN_FLIGHT()) << 20,
            (Integer) conf.get(config.REDUCER_MAX_REQS_IN_FLIGHT()),
            (Integer) conf.get(config.REDUCER_MAX_BLOCKS_IN_FLIGHT_PER_ADDRESS()),
            (Long) conf.get(config.MAX_REMOTE_BLOCK_SIZE_FETCH_TO_MEM()),
            (Integer) conf.get(config.SHUFFLE_MAX_ATTEMPTS_ON_NETTY_OOM()),
            (Boolean) conf.get(config.SHUFFLE_DETECT_CORRUPT()),
            (Boolean) conf.get(config.SHUFFLE_DETECT_CORRUPT_MEMORY()),
            (Boolean) conf.get(config.SHUFFLE_CHECKSUM_ENABLED()),
            conf.get(config.SHUFFLE_CHECKSUM_ALGORITHM()),
            metrics,
            inBatches,
            new SystemClock())
        .toCompletionIterator();
  }

  private static final class Counted extends FilterInputStream {
    private final LongConsumer carried;

    Counted(InputStream in, LongConsumer carried) {
      super(in);
      this.carried = carried;
    }

    @Override
    public int read() throws IOException {
      int value = in.read();
      carried.accept(value < 0 ? 0 : 1);
      return value;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      int count = in.read(target, offset, length);
      carried.accept(Math.max(0, count));
      return count;
    }
  }
}
