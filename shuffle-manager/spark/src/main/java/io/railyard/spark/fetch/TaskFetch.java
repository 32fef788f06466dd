package io.railyard.spark.fetch;

import io.railyard.shuffle.fetch.BlockStream;
import io.railyard.shuffle.fetch.FetchObserver;
import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.Decision;
import io.railyard.shuffle.fetch.failover.OwnerStatus;
import io.railyard.shuffle.fetch.source.BackupSource;
import io.railyard.shuffle.fetch.source.EngineFetcher;
import io.railyard.spark.metrics.Counters;
import io.railyard.spark.metrics.TaskCounters;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.transport.TransportException;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.BitSet;
import java.util.List;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One reader's fetch: what is fetched, what is counted, and how it fails. */
public final class TaskFetch implements FetchObserver {
  private static final Logger LOG = LoggerFactory.getLogger(TaskFetch.class);

  private final ExecutorRuntime executor;
  private final int shuffleId;
  private final TaskCounters counters;
  private final TaskContext context;
  private final ReadMetrics metrics;
  private final BlockLocator locator;
  private final FailoverNotices notices;
  private final StockFetch sparksFetcher;

  /** For a reader of partitions {@code start} to {@code end}, exclusive. */
  public TaskFetch(
      ExecutorRuntime executor,
      ShuffleDependency<?, ?, ?> dependency,
      int start,
      int end,
      TaskCounters counters,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    this.executor = executor;
    this.shuffleId = dependency.shuffleId();
    this.counters = counters;
    this.context = context;
    boolean batches =
        StockFetch.inBatches(
            executor.settings(), executor.codec(), dependency, start, end, context);
    this.metrics = new ReadMetrics(metrics, batches);
    locator = new BlockLocator(executor, dependency, start, end);
    notices = new FailoverNotices(executor, counters);
    sparksFetcher =
        new StockFetch(executor, locator, context, metrics, batches, notices::onReachedBySpark);
  }

  /** Finds the blocks of the maps in a range, and their owners. */
  public void plan(int startMap, int endMap) {
    locator.plan(startMap, endMap);
  }

  public int shuffleId() {
    return shuffleId;
  }

  /** The owners that can be asked through the transport now. */
  public List<OwnerBlocks> reachableOwners() {
    return locator.all().stream().filter(executor.fetcher()::asksOwner).toList();
  }

  /** Leaves only the blocks at those positions of an owner's list to be fetched. */
  public void narrow(OwnerBlocks owner, BitSet positions) {
    locator.narrow(owner, positions);
  }

  /** Starts fetching. The caller closes the stream. */
  public BlockStream open() {
    return executor.fetcher().open(shuffleId, locator.all(), this);
  }

  /** Throws what Spark expects for a failure of the stream. */
  public RuntimeException fail(IOException error) {
    context.killTaskIfInterrupted();
    if (error instanceof FetchException lost) {
      ListedBlocks listed = listed(lost.owner());
      String diagnosis =
          lost.isCorrupt() && !locator.isOnlyInBackup(listed)
              ? CorruptionDiagnosis.diagnose(
                      executor.env(), listed.owner(), listed.id(lost.block()))
                  + ": "
              : "";
      return listed.fail(lost.block(), diagnosis + Futures.describe(lost), lost);
    }
    throw new UncheckedIOException(error);
  }

  @Override
  public void delivered(OwnerBlocks owner, String lane, int bytes, int blocks) {
    boolean bySpark = lane.equals(Counters.SPARK_LANE);
    boolean fromOwner = !bySpark && !lane.equals(BackupSource.LANE);
    counters.carried(fromOwner ? listed(owner).owner().executorId() : "", lane, bytes);
    // Spark's fetcher updates the task's metrics itself.
    if (!bySpark) {
      metrics.delivered(owner, fromOwner && countsAsLocal(owner), bytes, blocks);
    }
  }

  private boolean countsAsLocal(OwnerBlocks owner) {
    String here = executor.env().blockManager().blockManagerId().host();
    return owner.isLocal()
        || (executor.settings().neighboursAreLocal() && listed(owner).owner().host().equals(here));
  }

  @Override
  public void waited(long nanos) {
    metrics.waited(nanos);
  }

  @Override
  public void answered(OwnerBlocks owner, long nanos) {
    executor.recorder().answered(nanos);
    if (!countsAsLocal(owner)) {
      metrics.answered(nanos);
    }
  }

  @Override
  public void leftGpu(OwnerBlocks owner, TransportException cause) {
    if (executor.logged().allows("GPU buffers fetched as ordinary blocks", owner.name())) {
      LOG.warn(
          "The GPU buffers of {} are fetched as ordinary blocks: {}",
          owner.name(),
          cause.getMessage());
    }
    executor
        .recorder()
        .fellBack(
            "GPU buffers came as ordinary blocks", owner.name() + ": " + Futures.describe(cause));
  }

  @Override
  public void checkCancelled() {
    context.killTaskIfInterrupted();
  }

  @Override
  public void failedOver(OwnerBlocks owner, Decision.Source source, IOException cause) {
    if (source == Decision.Source.BACKUP) {
      notices.onBackup(listed(owner), cause);
    } else {
      notices.onSparksFetcher(listed(owner), cause);
    }
  }

  @Override
  public OwnerStatus statusOf(BlockCursor cursor) {
    return locator.statusOf(cursor);
  }

  @Override
  public EngineFetcher engineFetcher() {
    return sparksFetcher;
  }

  private ListedBlocks listed(OwnerBlocks owner) {
    return locator.listed(owner);
  }
}
