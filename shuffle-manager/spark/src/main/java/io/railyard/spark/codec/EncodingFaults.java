package io.railyard.spark.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.spark.columns.EncodingFaultException;
import io.railyard.spark.compat.Unchecked;
import io.railyard.spark.peers.DriverRpc;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.FetchFailedException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a bug in the column encoding from failing a job. A reader that hits such a bug tells the
 * driver, which discards the shuffle's map outputs and turns columns off for the application. Spark
 * then reruns the map tasks, which write plain rows. The instance lives on the driver, and is
 * thread-safe.
 *
 * <pre>
 * FAULT shuffle:4 known:4 cause in UTF-8  -&gt;  nothing
 * </pre>
 *
 * {@code known} is the number of faults that the driver had handled when it submitted the reader's
 * stage attempt.
 */
public final class EncodingFaults {
  /**
   * The first byte of a request. It must differ from the other request kinds of the driver's
   * endpoint.
   */
  public static final byte FAULT = 7;

  private static final Logger LOG = LoggerFactory.getLogger(EncodingFaults.class);
  private static final int HEADER = 1 + 2 * Integer.BYTES;

  private final IntConsumer discardOutputs;
  private final Consumer<String> onFallback;

  /**
   * The number of faults handled. Spark serializes it with the dependencies of each stage attempt
   * that it submits.
   */
  private final AtomicInteger count = new AtomicInteger();

  /**
   * For each shuffle that may have columns: the fault count when its outputs were last discarded,
   * or 0 if they never were.
   */
  private final Map<Integer, Integer> discardedAt = new HashMap<>();

  /**
   * Creates the driver's instance, with a fault count of 0.
   *
   * @param discardOutputs makes Spark forget all map outputs of a shuffle
   * @param onFallback receives the cause of each fault that leads to discarding outputs
   */
  public EncodingFaults(IntConsumer discardOutputs, Consumer<String> onFallback) {
    this.discardOutputs = discardOutputs;
    this.onFallback = onFallback;
  }

  /**
   * Returns the error handler for a task's {@link RowIterator}. It turns an encoding fault into a
   * fetch failure that blames no executor, and passes any other error to {@code otherwise}.
   */
  public static Function<IOException, RuntimeException> handler(
      int shuffleId, int known, Function<IOException, RuntimeException> otherwise) {
    return error ->
        error instanceof EncodingFaultException
            ? report(shuffleId, known, error)
            : otherwise.apply(error);
  }

  private static RuntimeException report(int shuffleId, int known, IOException fault) {
    String cause = String.valueOf(fault.getMessage());
    String message = describe(shuffleId, cause);
    LOG.error("{}", message, fault);
    var unused = DriverRpc.connect(SparkEnv.get()).apply(request(shuffleId, known, cause));
    return Unchecked.raise(new FetchFailedException(null, shuffleId, -1, -1, -1, message, fault));
  }

  static byte[] request(int shuffleId, int known, String cause) {
    byte[] text = cause.getBytes(UTF_8);
    return ByteBuffer.allocate(HEADER + text.length)
        .put(FAULT)
        .putInt(shuffleId)
        .putInt(known)
        .put(text)
        .array();
  }

  private static String describe(int shuffleId, String cause) {
    return ("Railyard's column encoding has a bug, which you should report: in shuffle %d, %s. No"
            + " row of that batch was used. The maps run again, and this application writes plain"
            + " rows from now on.")
        .formatted(shuffleId, cause);
  }

  /** Registers a new shuffle, and returns the shared fault count for its serializer. */
  synchronized AtomicInteger register(int shuffleId) {
    // A shuffle registered after a fault has only rows, so it never needs to be discarded.
    if (count.get() == 0) {
      discardedAt.put(shuffleId, 0);
    }
    return count;
  }

  public synchronized void unregister(int shuffleId) {
    discardedAt.remove(shuffleId);
  }

  /**
   * Handles a reader's report by discarding all outputs of its shuffle. The other map tasks may
   * have hit the same bug, and by default Spark allows a stage only four attempts, so they all
   * rerun at once. For the same reason, if the reader's stage attempt began after an earlier fault,
   * every shuffle that still has columns is discarded.
   */
  public synchronized byte[] answer(byte[] request) {
    ByteBuffer in = ByteBuffer.wrap(request).position(1);
    int shuffleId = in.getInt();
    int known = in.getInt();
    // Ignore a report about outputs that were already discarded, so that their replacements are
    // kept.
    if (discardedAt.getOrDefault(shuffleId, Integer.MAX_VALUE) <= known) {
      String cause = UTF_8.decode(in).toString();
      LOG.error("{}", describe(shuffleId, cause));
      onFallback.accept(cause);
      int now = count.incrementAndGet();
      for (Map.Entry<Integer, Integer> shuffle : discardedAt.entrySet()) {
        if (shuffle.getKey() == shuffleId || (known > 0 && shuffle.getValue() == 0)) {
          shuffle.setValue(now);
          discardOutputs.accept(shuffle.getKey());
        }
      }
    }
    return new byte[0];
  }
}
