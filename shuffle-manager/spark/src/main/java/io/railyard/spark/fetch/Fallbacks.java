package io.railyard.spark.fetch;

import io.railyard.spark.metrics.Counters;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.spark.runtime.SparkSettings;
import io.railyard.transport.TransportException;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The blocks of one reader that are left to Spark's own fetcher. For the reader's thread. */
final class Fallbacks {
  private static final Logger LOG = LoggerFactory.getLogger(Fallbacks.class);

  static final String UNKNOWN = "it has left, or never joined Railyard";

  private final ExecutorRuntime side;
  private final Counters counters;
  private final ShuffleReadMetricsReporter metrics;
  private final LongConsumer carried;
  private final StockFetch stock;
  private final List<ListedBlocks> waiting = new ArrayList<>();

  /** By executor id: why its port is suspect. Spark's threads read it. */
  private final Map<String, String> unanswered = new ConcurrentHashMap<>();

  private @Nullable Iterator<InputStream> started;

  Fallbacks(
      ExecutorRuntime side,
      Counters counters,
      TaskContext context,
      ShuffleReadMetricsReporter metrics,
      boolean batches,
      LongConsumer carried) {
    this.side = side;
    this.counters = counters;
    this.metrics = metrics;
    this.carried = carried;
    stock =
        new StockFetch(
            side.env(),
            side.codec(),
            context,
            batches,
            side.settings().shuffleService() ? null : side.departures(),
            executorId -> {
              String why = unanswered.remove(executorId);
              if (why != null) {
                side.recorder().portDropped(why);
              }
            });
  }

  /** For blocks in decommissioning's fallback storage, where reading them is no fault. */
  void addStored(ListedBlocks listed) {
    waiting.add(listed);
  }

  /** For an owner that is not in the directory. */
  void addUnknown(ListedBlocks listed) {
    note(listed, Counters.Fallback.UNKNOWN, UNKNOWN, null);
    waiting.add(listed);
  }

  void add(ListedBlocks listed, IOException cause) {
    note(listed, cause);
    waiting.add(listed);
  }

  /** The first of these blocks as it is stored, at once. */
  InputStream raw(ListedBlocks listed, IOException cause) {
    note(listed, cause);
    return stock.raw(listed);
  }

  /** Starts on the blocks so far, so that they come while the reader is busy with others. */
  void start() {
    started = waiting.isEmpty() ? null : stock.start(List.copyOf(waiting), metrics, carried);
    waiting.clear();
  }

  /** The next block, decoded, or null after the last. */
  @Nullable InputStream next() {
    if (started == null || !started.hasNext()) {
      start();
    }
    return started != null && started.hasNext() ? started.next() : null;
  }

  private void note(ListedBlocks listed, IOException cause) {
    note(listed, Counters.Fallback.of(cause), Futures.describe(cause), cause);
    if (cause instanceof TransportException known && known.isUnanswered()) {
      unanswered.put(listed.owner().executorId(), listed.name() + ": " + Futures.describe(cause));
    }
  }

  /** Logs and counts a fallback, or throws if it is forbidden or cannot help. */
  private void note(
      ListedBlocks listed, Counters.Fallback reason, String why, @Nullable Throwable cause) {
    SparkSettings settings = side.settings();
    Optional<String> forbidden = settings.whyNoFallback();
    if (forbidden.isPresent()) {
      String message =
          "Railyard cannot fetch from %s, and %s: %s"
              .formatted(listed.name(), forbidden.get(), why);
      if (reason == Counters.Fallback.NO_LANE) {
        throw new IllegalStateException(message, cause);
      }
      if (!settings.fallsBackToSpark()) {
        throw listed.fail(0, message, cause);
      }
    }
    if (isLost(listed.owner())) {
      throw listed.fail(0, "The driver has lost " + listed.name(), cause);
    }
    if (side.logged().allows("fallbacks to Spark's fetcher (" + reason + ")", listed.name())) {
      LOG.warn("Spark's own fetcher takes the blocks of {}: {}", listed.name(), why);
    }
    counters.fellBack(reason);
    side.recorder().leftToSpark(reason, listed.name() + ": " + why);
  }

  /** On the owner's own host, Spark may still be able to read its files. */
  private boolean isLost(BlockManagerId owner) {
    return !side.settings().shuffleService()
        && side.directory().hasLeft(owner.executorId())
        && !owner.host().equals(side.env().blockManager().blockManagerId().host());
  }
}
