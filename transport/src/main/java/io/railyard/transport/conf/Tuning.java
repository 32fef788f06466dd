package io.railyard.transport.conf;

import io.railyard.transport.lease.LeaseTable;
import io.railyard.transport.memory.Gpu;
import io.railyard.transport.memory.MemoryCap;
import io.railyard.transport.memory.Region;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import io.railyard.transport.wire.Network;
import java.time.Duration;

/** The settings that are read on hot paths, parsed once. */
public record Tuning(
    Settings settings,
    Duration timeout,
    Duration connectTimeout,
    Duration leaseTimeout,
    Duration laneRetry,
    int leaseQuota,
    long eagerThreshold,
    boolean encrypt,
    long slabBytes) {

  public static Tuning of(Settings settings) {
    long fixed =
        (long) settings.get(Parameters.NETWORK_THREADS) * Network.BYTES_PER_THREAD
            + LeaseTable.BYTES
            + (GpuParameters.wanted(settings) ? Gpu.HOST_BYTES : 0);
    long slabBytes = settings.get(Parameters.MEMORY) - fixed;
    long files = settings.get(Parameters.VERBS_FILES);
    if (slabBytes - files < MemoryCap.MIN_ARENA) {
      throw new IllegalArgumentException(
          "%s must be at least %s to pay for %s and %s"
              .formatted(
                  settings.key(Parameters.MEMORY),
                  ValueType.formatSize(fixed + files + MemoryCap.MIN_ARENA),
                  settings.key(Parameters.NETWORK_THREADS),
                  settings.key(Parameters.VERBS_FILES)));
    }
    return new Tuning(
        settings,
        settings.get(Parameters.TIMEOUT),
        settings.get(Parameters.CONNECT_TIMEOUT),
        settings.get(Parameters.LEASE_TIMEOUT),
        settings.get(Parameters.LANE_RETRY),
        settings.get(Parameters.LEASE_QUOTA),
        settings.get(Parameters.EAGER_THRESHOLD),
        settings.get(Parameters.ENCRYPT),
        slabBytes);
  }

  /** The access that peers get to memory that holds unencrypted bytes for sending. */
  public Region.Access plain() {
    return encrypt ? Region.Access.READ_SEALED_COPY : Region.Access.READ;
  }
}
