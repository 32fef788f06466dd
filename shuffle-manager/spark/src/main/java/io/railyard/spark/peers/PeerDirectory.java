package io.railyard.spark.peers;

import io.railyard.transport.WorkerAddress;
import io.railyard.transport.util.LruCache;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** An executor's copy of the {@link DriverDirectory}, kept current by deltas. Thread-safe. */
public final class PeerDirectory {
  static final Duration MISS_LIFETIME = Duration.ofSeconds(10);

  private final UnaryOperator<byte[]> driver;
  private final LongSupplier clock;
  private final Map<String, WorkerAddress> peers = new ConcurrentHashMap<>();
  private final Map<String, Long> missedAt = new HashMap<>();
  private final LruCache<String, Boolean> departed = new LruCache<>(DriverDirectory.MAX_DEPARTURES);
  private long version;

  public PeerDirectory(UnaryOperator<byte[]> driver, LongSupplier nanoClock) {
    this.driver = driver;
    this.clock = nanoClock;
  }

  public byte[] secret() {
    return driver.apply(new byte[] {DriverDirectory.SECRET});
  }

  public void join(String executorId, WorkerAddress address) throws IOException {
    ByteArrayOutputStream request = new ByteArrayOutputStream();
    request.write(DriverDirectory.JOIN);
    DriverDirectory.writeEntry(new DataOutputStream(request), executorId, address.encode());
    var unused = driver.apply(request.toByteArray());
  }

  /** Asks the driver for changes, if any of these executors is unknown here. */
  public void learn(Collection<String> executorIds) {
    if (!peers.keySet().containsAll(executorIds)) {
      learnNew(executorIds);
    }
  }

  // One request runs at a time, so that an executor's tasks do not all ask for the same changes.
  private synchronized void learnNew(Collection<String> executorIds) {
    long now = clock.getAsLong();
    missedAt.values().removeIf(at -> now - at >= MISS_LIFETIME.toNanos());
    if (!executorIds.stream().allMatch(id -> isKnown(id) || missedAt.containsKey(id))) {
      refresh();
      executorIds.stream().filter(id -> !isKnown(id)).forEach(id -> missedAt.put(id, now));
    }
  }

  private boolean isKnown(String executorId) {
    return peers.containsKey(executorId) || hasLeft(executorId);
  }

  /**
   * Returns null for an executor that has left or is not known to have joined. Sends no request.
   */
  public @Nullable WorkerAddress locate(String executorId) {
    return peers.get(executorId);
  }

  /** Whether the driver has reported that the executor left. Sends no request. */
  public boolean hasLeft(String executorId) {
    synchronized (departed) {
      return departed.contains(executorId);
    }
  }

  /** Asks the driver what has changed. */
  synchronized void refresh() {
    apply(
        driver.apply(ByteBuffer.allocate(9).put(DriverDirectory.CHANGES).putLong(version).array()));
  }

  private void note(String executorId, boolean left) {
    synchronized (departed) {
      if (left) {
        departed.put(executorId, true);
      } else {
        departed.remove(executorId);
      }
    }
  }

  private void apply(byte[] changes) {
    try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(changes))) {
      long latest = in.readLong();
      while (in.available() > 0) {
        String executorId = in.readUTF();
        byte[] address = DriverDirectory.readAddress(in);
        note(executorId, address.length == 0);
        if (address.length == 0) {
          peers.remove(executorId);
        } else {
          peers.put(executorId, WorkerAddress.decode(address));
        }
      }
      version = latest;
    } catch (IOException e) {
      throw new UncheckedIOException("the driver's directory is malformed", e);
    }
  }
}
