package io.railyard.spark;

import io.railyard.shuffle.backup.Upload;
import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.shuffle.store.OutputListener;
import io.railyard.spark.backup.BackupClient;
import io.railyard.spark.backup.BackupDataIO;
import io.railyard.spark.codec.ColumnSerializer;
import io.railyard.spark.compat.OptionalPart;
import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.fetch.StockFetch;
import io.railyard.spark.fetch.TaskFetch;
import io.railyard.spark.gpu.GpuReader;
import io.railyard.spark.gpu.GpuWriter;
import io.railyard.spark.metrics.Counters;
import io.railyard.spark.read.RailyardReader;
import io.railyard.spark.read.RecordIterator;
import io.railyard.spark.read.StockRecordIterator;
import io.railyard.spark.runtime.DriverRuntime;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.spark.runtime.MemoryStoreResolver;
import io.railyard.spark.runtime.RailyardHandle;
import io.railyard.spark.runtime.SparkSettings;
import io.railyard.spark.write.AdoptingWriter;
import io.railyard.spark.write.Appender;
import io.railyard.spark.write.BackedUpWriter;
import io.railyard.spark.write.OnePassWriter;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The class to name in {@code spark.shuffle.manager}. */
public final class RailyardShuffleManager extends SortShuffleManager {
  private static final Logger LOG = LoggerFactory.getLogger(RailyardShuffleManager.class);

  private final SparkSettings settings;
  private final @Nullable IndexShuffleBlockResolver memoryResolver;
  private volatile @Nullable DriverRuntime driver;
  private volatile @Nullable ExecutorRuntime executor;
  private volatile boolean pluginStarted;
  private boolean cannotJoin;
  private boolean stopped;

  /**
   * Only checks the settings, because Spark is half built at this point.
   *
   * @throws IllegalArgumentException naming a setting that is wrong
   */
  public RailyardShuffleManager(SparkConf conf, boolean isDriver) {
    super(conf);
    settings = new SparkSettings(conf, System.getenv());
    if (isDriver) {
      LOG.info("{}", settings.startLine());
      settings.notices().forEach(LOG::warn);
      settings.checkOwnGpu();
      if (settings.backsUp()) {
        BackupDataIO.install(conf);
      }
    }
    memoryResolver =
        settings.store() != ShuffleParameters.Store.FILE
            ? MemoryStoreResolver.create(conf, () -> executor)
            : null;
    if (memoryResolver != null && !isDriver) {
      MemoryStoreResolver.stopHostLocalReads(SparkEnv.get());
    }
  }

  @Override
  public IndexShuffleBlockResolver shuffleBlockResolver() {
    return memoryResolver != null ? memoryResolver : super.shuffleBlockResolver();
  }

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(
      int shuffleId, ShuffleDependency<K, V, C> dependency) {
    ShuffleHandle stock = super.registerShuffle(shuffleId, dependency);
    if (!settings.isActive()) {
      return stock;
    }
    DriverRuntime side = driver(dependency.rdd().sparkContext());
    SparkCompat.RowFormat rows =
        settings.columns() ? SparkCompat.rowFormat(dependency.serializer()) : null;
    if (rows != null && OnePassWriter.suits(dependency) && SparkCompat.allowsColumns()) {
      ColumnSerializer.install(shuffleId, dependency, rows, side.encodingFaults());
    }
    return new RailyardHandle<>(stock, dependency, side.counters());
  }

  @Override
  @SuppressWarnings("unchecked") // The records of a GpuShuffle have types of its own choosing.
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    BaseShuffleHandle<K, V, ?> stock = RailyardHandle.stock(handle);
    ExecutorRuntime side = stock == handle ? null : join();
    if (side == null) {
      return super.getWriter(stock, mapId, context, metrics);
    }
    if (settings.recoversFiles() && !pluginStarted) {
      // Spark's plugin starts with its first writer. One of this kind holds nothing until it
      // writes.
      super.getWriter(
          new BaseShuffleHandle<>(stock.shuffleId(), stock.dependency()), mapId, context, metrics);
      pluginStarted = true;
    }
    int shuffleId = stock.shuffleId();
    Counters counters = RailyardHandle.counters(handle);
    if (GpuShuffle.made(stock.dependency())) {
      removeIfLate(side, shuffleId, mapId, context, null);
      return (ShuffleWriter<K, V>)
          new GpuWriter(
              side,
              shuffleBlockResolver(),
              (BaseShuffleHandle<Object, Object, ?>) stock,
              mapId,
              context,
              metrics,
              counters);
    }
    BackupClient backup = side.backup();
    int partitions = stock.dependency().partitioner().numPartitions();
    Upload upload =
        backup == null
            ? null
            : backup
                .uploader()
                .begin(context.stageId(), mapId, partitions, context::killTaskIfInterrupted);
    removeIfLate(side, shuffleId, mapId, context, upload);
    OutputListener copy = upload == null ? OutputListener.NONE : upload;
    ShuffleWriter<K, V> writer =
        settings.ownWriter() && OnePassWriter.suits(stock.dependency())
            ? new OnePassWriter<>(
                side,
                shuffleBlockResolver(),
                stock,
                mapId,
                context,
                metrics,
                counters,
                buffers -> Appender.of(stock.dependency().serializer(), buffers),
                copy)
            : new AdoptingWriter<>(
                super.getWriter(stock, mapId, context, metrics),
                side.outputs(),
                shuffleId,
                mapId,
                copy);
    return upload == null
        ? writer
        : new BackedUpWriter<>(
            writer,
            upload,
            context.stageId(),
            metrics,
            (metric, amount) -> {
              counters.add(metric, amount);
              side.recorder().add(metric, amount);
            });
  }

  /** A cancelled task may commit after its shuffle was removed. Nobody would remove that again. */
  private void removeIfLate(
      ExecutorRuntime side,
      int shuffleId,
      long mapId,
      TaskContext context,
      @Nullable Upload upload) {
    BooleanSupplier removed = side.outputs().watch(shuffleId);
    context.addTaskCompletionListener(
        (TaskCompletionListener)
            ended -> {
              if (removed.getAsBoolean()) {
                shuffleBlockResolver().removeDataByMap(shuffleId, mapId);
                side.outputs().remove(shuffleId, mapId);
                if (upload != null) {
                  upload.discard();
                }
              }
            });
  }

  @Override
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMapIndex,
      int endMapIndex,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    BaseShuffleHandle<K, Object, C> stock = RailyardHandle.stock(handle);
    ExecutorRuntime side = stock == handle ? null : join();
    if (stock == handle || SparkCompat.missing(OptionalPart.SHUFFLE).isPresent()) {
      return super.getReader(
          stock, startMapIndex, endMapIndex, startPartition, endPartition, context, metrics);
    }
    ShuffleDependency<K, Object, C> dependency = stock.dependency();
    if (side == null) {
      return new RailyardReader<>(
          dependency,
          context,
          () ->
              new StockRecordIterator(
                  StockFetch.everything(
                      settings,
                      dependency,
                      startMapIndex,
                      endMapIndex,
                      startPartition,
                      endPartition,
                      context,
                      metrics),
                  dependency.serializer(),
                  context,
                  metrics));
    }
    TaskFetch fetch =
        new TaskFetch(
            side,
            dependency,
            startPartition,
            endPartition,
            RailyardHandle.counters(handle),
            context,
            metrics);
    fetch.plan(startMapIndex, endMapIndex);
    if (GpuShuffle.made(dependency)) {
      return () -> RailyardReader.cast(new GpuReader(side, dependency, fetch, context, metrics));
    }
    return new RailyardReader<>(
        dependency,
        context,
        () ->
            new RecordIterator(
                side.codec(), dependency.serializer(), fetch, context, metrics, null));
  }

  @Override
  public boolean unregisterShuffle(int shuffleId) {
    boolean removed = super.unregisterShuffle(shuffleId);
    ExecutorRuntime side = executor;
    if (side != null) {
      // Spark removes only the outputs of writers that it made.
      side.outputs()
          .removeShuffle(shuffleId, map -> shuffleBlockResolver().removeDataByMap(shuffleId, map));
      BackupClient backup = side.backup();
      if (backup != null) {
        backup.reader().forget(shuffleId);
      }
    }
    DriverRuntime driverSide = driver;
    if (driverSide != null) {
      driverSide.encodingFaults().unregister(shuffleId);
    }
    return removed;
  }

  @Override
  public void stop() {
    synchronized (this) {
      if (driver != null && !stopped) {
        driver.stop();
      }
      stopped = true;
    }
    ExecutorRuntime side = executor;
    if (side != null) {
      side.close();
    }
    super.stop();
  }

  private synchronized DriverRuntime driver(SparkContext context) {
    if (driver == null) {
      driver = new DriverRuntime(context, settings);
    }
    return driver;
  }

  /** Returns null if this executor cannot run the transport and may do without. */
  private @Nullable ExecutorRuntime join() {
    ExecutorRuntime joined = executor;
    return joined != null ? joined : joinOnce();
  }

  private synchronized @Nullable ExecutorRuntime joinOnce() {
    if (!settings.isActive() && !cannotJoin) {
      // The driver's environment, or its Spark, differs from this one's.
      Optional<String> forbidden = settings.whySparkMayNotFetch();
      if (forbidden.isPresent()) {
        throw new IllegalStateException(
            "Railyard is not enabled on this executor, and " + forbidden.get());
      }
      cannotJoin = true;
      ExecutorRuntime.reportAbsence(SparkEnv.get(), "Railyard is not enabled there");
    }
    if (executor == null && !cannotJoin && !stopped) {
      try {
        executor = new ExecutorRuntime(SparkEnv.get(), settings);
      } catch (IOException e) {
        Optional<String> forbidden = settings.whyNoFallback();
        if (forbidden.isPresent()) {
          throw new UncheckedIOException(
              "Railyard cannot start: %s, and %s".formatted(e.getMessage(), forbidden.get()), e);
        }
        LOG.warn("Railyard cannot start, so this executor uses Spark's own shuffle", e);
        cannotJoin = true;
        ExecutorRuntime.reportAbsence(SparkEnv.get(), Futures.describe(e));
      }
    }
    return executor;
  }
}
