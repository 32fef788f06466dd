package io.railyard.shuffle.fetch.failover;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How patient an engine is with an owner, and whether its own fetcher may take over.
 *
 * @param retries further attempts after a timeout or a broken connection, without progress
 * @param busyTimeout how long an owner may answer "busy" while it serves nobody
 * @param probeTimeout how long an owner may ignore a probe before another source takes over
 * @param restartTime how long an owner that has answered before is waited for when it fails
 * @param recheckPause the first pause before an unreachable owner is tried again
 * @param hasEngineFetcher whether the engine's own fetcher may be asked for an owner's blocks
 * @param whyNoFallback why the user has forbidden falling back, or null. The engine's fetcher may
 *     still be allowed, for a shuffle service that has the blocks of a lost owner.
 */
public record FailoverOptions(
    int retries,
    Duration retryPause,
    Duration busyTimeout,
    Duration probeTimeout,
    Duration restartTime,
    Duration recheckPause,
    boolean hasEngineFetcher,
    @Nullable String whyNoFallback) {

  /** For a caller that has no other source, and that does its own retrying. */
  public static FailoverOptions withoutRetries(Duration timeout) {
    return new FailoverOptions(
        0, Duration.ZERO, timeout, timeout, Duration.ZERO, timeout, false, null);
  }
}
