package io.railyard.spark.fetch;

import io.railyard.spark.metrics.Counters;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.transport.TransportException;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.Threads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import org.apache.spark.storage.BlockManagerId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Says why readers turn to the backup. It is slow and costs money, so a live owner is a warning.
 */
final class BackupNotices {
  private static final Logger LOG = LoggerFactory.getLogger(BackupNotices.class);
  private static final int PORT_CHECK_MILLIS = 5000;

  private BackupNotices() {}

  static void note(ExecutorRuntime side, ListedBlocks listed, IOException cause) {
    boolean unanswered = cause instanceof TransportException known && known.isUnanswered();
    Counters.Fallback reason = Counters.Fallback.of(cause);
    String why = listed.name() + ": " + Futures.describe(cause);
    side.recorder().fellBack("An owner's blocks came from the backup", why);
    String kind = "reads from the backup (" + (unanswered ? "port did not answer" : reason) + ")";
    if (!side.logged().allows(kind, listed.name())) {
      return;
    }
    if (reason == Counters.Fallback.NO_LANE) {
      LOG.warn("The backup gives the blocks of {}", why);
    } else {
      LOG.info("The backup gives the blocks of {}", why);
    }
    if (unanswered) {
      Threads.daemons("railyard-port-check-")
          .newThread(() -> checkPort(side, listed.owner(), why))
          .start();
    }
  }

  /** Tells a firewall that drops only Railyard's port from a host that has vanished. */
  private static void checkPort(ExecutorRuntime side, BlockManagerId sparks, String why) {
    try (Socket socket = new Socket()) {
      socket.connect(new InetSocketAddress(sparks.host(), sparks.port()), PORT_CHECK_MILLIS);
      side.recorder().portDropped(why);
    } catch (IOException e) {
      LOG.debug("Spark's port of {} does not answer either", sparks, e);
    }
  }
}
