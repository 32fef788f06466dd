package io.railyard.spark.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.source.EngineFetcher;
import io.railyard.spark.codec.ShuffleCodec;
import io.railyard.spark.compat.FetchedStream;
import io.railyard.spark.metrics.Counters;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.spark.runtime.SparkSettings;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.internal.config.package$;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.storage.ShuffleBlockId;
import org.apache.spark.util.SystemClock;
import scala.Function2;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.AbstractIterator;
import scala.collection.Seq;

/** Spark's own fetcher, for one reader's blocks that neither a lane nor the backup carries. */
public final class StockFetch implements EngineFetcher {
  /** Where a block is in an owner's list. */
  private record Position(OwnerBlocks owner, int index) {}

  private final ExecutorRuntime executor;
  private final BlockLocator locator;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;
  private final boolean batches;
  private final Consumer<String> reached;

  /** {@code reached} is given the id of each executor whose blocks have come. */
  StockFetch(
      ExecutorRuntime executor,
      BlockLocator locator,
      TaskContext context,
      ShuffleReadMetricsReporter metrics,
      boolean batches,
      Consumer<String> reached) {
    this.executor = executor;
    this.locator = locator;
    this.context = context;
    this.metrics = metrics;
    this.batches = batches;
    this.reached = reached;
  }

  @Override
  public String lane() {
    return Counters.SPARK_LANE;
  }

  @Override
  public Iterator<Block> start(List<Wanted> wanted) {
    List<ListedBlocks> owners = new ArrayList<>();
    Map<BlockId, Position> positions = new HashMap<>();
    for (Wanted some : wanted) {
      ListedBlocks listed = locator.listed(some.owner()).slice(some.from(), some.to());
      owners.add(listed.atOriginalHost());
      int index = some.from();
      for (var each = listed.blocks().iterator(); each.hasNext(); ) {
        positions.put(each.next()._1(), new Position(some.owner(), index++));
      }
    }
    BlockStoreClient client =
        new WatchedClient(
            executor.env().blockManager().blockStoreClient(),
            context,
            executor.settings().shuffleService() ? null : executor.departures(),
            reached);
    return map(
        fetch(executor.env(), client, context, owners, batches, metrics, (block, stored) -> stored),
        (id, bytes) -> {
          BlockId first =
              id instanceof ShuffleBlockBatchId batch
                  ? new ShuffleBlockId(batch.shuffleId(), batch.mapId(), batch.startReduceId())
                  : id;
          Position position = requireNonNull(positions.get(first));
          return new Block(position.owner(), position.index(), bytes);
        });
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
    BlockStoreClient client =
        new WatchedClient(env.blockManager().blockStoreClient(), context, null, reached -> {});
    List<ListedBlocks> owners =
        ListedBlocks.of(env, dependency.shuffleId(), startMap, endMap, start, end);
    return map(
        fetch(
            env,
            client,
            context,
            owners,
            batches,
            metrics,
            (block, stored) -> codec.decode(stored, () -> false)),
        (id, decoded) -> decoded);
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
        && codec.canConcatenateRecords(dependency.serializer())
        && !settings.oldProtocol();
  }

  /** {@code result} is given each block as a {@link FetchedStream}. */
  private static <T> Iterator<T> map(
      scala.collection.Iterator<Tuple2<BlockId, InputStream>> blocks,
      BiFunction<BlockId, InputStream, T> result) {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return blocks.hasNext();
      }

      @Override
      public T next() {
        Tuple2<BlockId, InputStream> block = blocks.next();
        return result.apply(block._1(), FetchedStream.wrap(block._2()));
      }
    };
  }

  private static scala.collection.Iterator<Tuple2<BlockId, InputStream>> fetch(
      SparkEnv env,
      BlockStoreClient client,
      TaskContext context,
      List<ListedBlocks> owners,
      boolean inBatches,
      ShuffleReadMetricsReporter metrics,
      Function2<BlockId, InputStream, InputStream> decoder) {
    SparkConf conf = env.conf();
    package$ config = package$.MODULE$;
    Iterator<ListedBlocks> each = owners.iterator();
    return new ShuffleBlockFetcherIterator(
            context,
            client,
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
}
