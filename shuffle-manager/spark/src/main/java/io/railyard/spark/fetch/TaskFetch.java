package io.railyard.spark.fetch;

import io.railyard.shuffle.fetch.BlockStream;
import io.railyard.shuffle.fetch.FetchException;
import io.railyard.shuffle.fetch.FetchObserver;
import io.railyard.shuffle.fetch.OwnerBlocks;
import io.railyard.spark.metrics.Counters;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.transport.TransportException;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.BitSet;
import java.util.List;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One reader's fetch: what is fetched, what is counted, and how it fails. */
public final class TaskFetch implements FetchObserver {
  private static final Logger LOG = LoggerFactory.getLogger(TaskFetch.class);

  private final ExecutorRuntime side;
  private final int shuffleId;
  private final int start;
  private final int end;
  private final Counters counters;
  private final TaskContext context;
  private final ReadMetrics metrics;
  private final Fallbacks fallbacks;
  private final BlockLocator owners;

  public TaskFetch(
      ExecutorRuntime side,
      ShuffleDependency<?, ?, ?> dependency,
      int start,
      int end,
      Counters counters,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    this.side = side;
    this.shuffleId = dependency.shuffleId();
    this.start = start;
    this.end = end;
    this.counters = counters;
    this.context = context;
    boolean batches =
        StockFetch.inBatches(side.settings(), side.codec(), dependency, start, end, context);
    this.metrics = new ReadMetrics(metrics, batches);
    fallbacks =
        new Fallbacks(
            side,
            counters,
            context,
            metrics,
            batches,
            bytes -> carried("", Counters.SPARK_LANE, bytes));
    owners = new BlockLocator(side, shuffleId, dependency.partitioner().numPartitions(), fallbacks);
  }

  /** Finds the blocks of the maps in a range, and their owners. */
  public void plan(int startMap, int endMap) {
    owners.plan(ListedBlocks.of(side.env(), shuffleId, startMap, endMap, start, end));
  }

  public int shuffleId() {
    return shuffleId;
  }

  /** The owners that the transport will be asked for. */
  public List<OwnerBlocks> owners() {
    return owners.all();
  }

  /** Leaves only the blocks at those positions of an owner's to be fetched. */
  public void narrow(OwnerBlocks owner, BitSet positions) {
    owners.narrow(owner, positions);
  }

  /** Starts fetching on the lanes. The caller closes the stream. */
  public BlockStream open() {
    return side.fetcher().open(shuffleId, start, end, owners(), this);
  }

  /** Starts on the blocks that are left to Spark already. */
  public void startSparks() {
    fallbacks.start();
  }

  /** A block that was left to Spark, decoded, or null. Call it once the stream has ended. */
  public @Nullable InputStream nextOfSparks() {
    return fallbacks.next();
  }

  private void carried(String owner, String lane, long bytes) {
    counters.carried(lane, bytes);
    side.recorder().carried(owner, lane, bytes);
  }

  /** Throws what Spark expects for a failure of the stream. */
  public RuntimeException fail(IOException error) {
    context.killTaskIfInterrupted();
    if (error instanceof FetchException lost) {
      ListedBlocks listed = listed(lost.owner());
      String diagnosis =
          lost.isCorrupt() && !owners.isGone(listed)
              ? CorruptionDiagnosis.diagnose(side.env(), listed.owner(), listed.id(lost.block()))
                  + ": "
              : "";
      return listed.fail(lost.block(), diagnosis + Futures.describe(lost), lost);
    }
    throw new UncheckedIOException(error);
  }

  @Override
  public void delivered(OwnerBlocks owner, String lane, int bytes, int blocks) {
    boolean stored = lane.equals(BACKUP_LANE);
    carried(stored ? "" : listed(owner).owner().executorId(), lane, bytes);
    metrics.delivered(owner, !stored && countsAsLocal(owner), bytes, blocks);
  }

  private boolean countsAsLocal(OwnerBlocks owner) {
    String here = side.env().blockManager().blockManagerId().host();
    return owner.isLocal()
        || (side.settings().neighboursAreLocal() && listed(owner).owner().host().equals(here));
  }

  @Override
  public void waited(long nanos) {
    metrics.waited(nanos);
  }

  @Override
  public void answered(OwnerBlocks owner, long nanos) {
    side.recorder().answered(nanos);
    if (!countsAsLocal(owner)) {
      metrics.answered(nanos);
    }
  }

  @Override
  public void leftGpu(OwnerBlocks owner, TransportException cause) {
    if (side.logged().allows("GPU buffers fetched as ordinary blocks", owner.name())) {
      LOG.warn(
          "The GPU buffers of {} are fetched as ordinary blocks: {}",
          owner.name(),
          cause.getMessage());
    }
    side.recorder()
        .fellBack(
            "GPU buffers came as ordinary blocks", owner.name() + ": " + Futures.describe(cause));
  }

  @Override
  public void checkCancelled() {
    context.killTaskIfInterrupted();
  }

  @Override
  public boolean hasLeft(OwnerBlocks owner) {
    return side.departures().hasLeft(listed(owner).owner().executorId());
  }

  @Override
  public void turnedToBackup(OwnerBlocks owner, IOException cause) {
    BackupNotices.note(side, listed(owner), cause);
  }

  @Override
  public List<OwnerBlocks> unreachable(OwnerBlocks owner, int firstBlock, IOException cause) {
    return owners.replace(owner, firstBlock, cause);
  }

  @Override
  public EngineBlock resume(OwnerBlocks owner, int block, IOException cause) {
    return new EngineBlock(
        fallbacks.raw(owners.forSpark(owner, block, cause), cause), Counters.SPARK_LANE);
  }

  private ListedBlocks listed(OwnerBlocks owner) {
    return owners.listed(owner);
  }
}
