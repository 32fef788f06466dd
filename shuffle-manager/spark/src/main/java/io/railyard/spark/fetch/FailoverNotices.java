package io.railyard.spark.fetch;

import io.railyard.spark.metrics.Counters;
import io.railyard.spark.metrics.TaskCounters;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.transport.TransportException;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.Threads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.storage.BlockManagerId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs and counts why one reader's blocks come from the backup or from Spark's own fetcher. */
final class FailoverNotices {
  private static final Logger LOG = LoggerFactory.getLogger(FailoverNotices.class);
  private static final int PORT_CHECK_MILLIS = 5000;

  private final ExecutorRuntime executor;
  private final TaskCounters counters;

  /** By executor id: why a firewall may be dropping Railyard's port. Spark's threads read it. */
  private final Map<String, String> unansweredPorts = new ConcurrentHashMap<>();

  FailoverNotices(ExecutorRuntime executor, TaskCounters counters) {
    this.executor = executor;
    this.counters = counters;
  }

  void onSparksFetcher(ListedBlocks listed, IOException cause) {
    Counters.Fallback reason = Counters.Fallback.of(cause);
    String why = listed.name() + ": " + Futures.describe(cause);
    if (executor.logged().allows("fallbacks to Spark's fetcher (" + reason + ")", listed.name())) {
      LOG.warn("Spark's own fetcher takes the blocks of {}", why);
    }
    counters.leftToSpark(reason, why);
    if (isUnanswered(cause)) {
      unansweredPorts.put(listed.owner().executorId(), why);
    }
  }

  /** Spark's fetcher has reached that executor, so its host is up. */
  void onReachedBySpark(String executorId) {
    String why = unansweredPorts.remove(executorId);
    if (why != null) {
      executor.recorder().portDropped(why);
    }
  }

  /** The backup is slow and costs money, so reading it for a live owner is a warning. */
  void onBackup(ListedBlocks listed, IOException cause) {
    Counters.Fallback reason = Counters.Fallback.of(cause);
    String why = listed.name() + ": " + Futures.describe(cause);
    executor.recorder().fellBack("An owner's blocks came from the backup", why);
    String kind =
        "reads from the backup (" + (isUnanswered(cause) ? "port did not answer" : reason) + ")";
    if (!executor.logged().allows(kind, listed.name())) {
      return;
    }
    if (reason == Counters.Fallback.NO_LANE) {
      LOG.warn("The backup gives the blocks of {}", why);
    } else {
      LOG.info("The backup gives the blocks of {}", why);
    }
    if (isUnanswered(cause)) {
      Threads.daemons("railyard-port-check-")
          .newThread(() -> checkSparksPort(listed.owner(), why))
          .start();
    }
  }

  private static boolean isUnanswered(IOException cause) {
    return cause instanceof TransportException known && known.isUnanswered();
  }

  /** Tells a firewall that drops only Railyard's port from a host that has vanished. */
  private void checkSparksPort(BlockManagerId owner, String why) {
    try (Socket socket = new Socket()) {
      socket.connect(new InetSocketAddress(owner.host(), owner.port()), PORT_CHECK_MILLIS);
      executor.recorder().portDropped(why);
    } catch (IOException e) {
      LOG.debug("Spark's port of {} does not answer either", owner, e);
    }
  }
}
