package io.railyard.shuffle.fetch.failover;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What has failed so far in one reader's fetch from one owner. Thread-safe. */
public final class RetryState {
  /** The kinds of failure that are counted apart. */
  enum Failure {
    CONNECTION,
    VOID_READ,
    BAD_CHECKSUM,
    BUSY
  }

  final OwnerBlocks owner;

  /** Null unless the owner is a peer with an address. */
  final @Nullable PeerHealth health;

  @GuardedBy("this")
  private final Map<Failure, Integer> counts = new EnumMap<>(Failure.class);

  @GuardedBy("this")
  private final Map<Failure, Long> since = new EnumMap<>(Failure.class);

  // Only the reader's thread uses these.
  @Nullable IOException ownerFailure;
  BlockCursor.@Nullable Place returnedAt;

  public RetryState(OwnerBlocks owner, @Nullable PeerHealth health) {
    this.owner = owner;
    this.health = health;
  }

  /** The owner has sent bytes, so the next failure starts a new series. */
  public synchronized void onProgress() {
    counts.keySet().removeIf(kind -> kind != Failure.BAD_CHECKSUM);
    since.clear();
  }

  /** Bytes from the owner have passed their checksum. */
  public synchronized void onVerified() {
    counts.remove(Failure.BAD_CHECKSUM);
  }

  /** Counts a failure, and returns how many of its kind came before it in this series. */
  synchronized int count(Failure kind) {
    return counts.merge(kind, 1, Integer::sum) - 1;
  }

  /** How long the series of this kind has lasted. The first call starts it. */
  synchronized Duration lasted(Failure kind, long now) {
    return Duration.ofNanos(now - since.computeIfAbsent(kind, unused -> now));
  }

  synchronized void restartClock(Failure kind) {
    since.remove(kind);
  }
}
