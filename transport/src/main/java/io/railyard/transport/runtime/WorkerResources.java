package io.railyard.transport.runtime;

import io.railyard.transport.conf.Parameters;
import io.railyard.transport.conf.Tuning;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.MemoryCap;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Settings;
import io.railyard.transport.wire.Network;
import java.util.UUID;

/** What one worker owns, and all its scopes share. Thread-safe. */
public final class WorkerResources implements AutoCloseable {
  private final UUID id;
  private volatile Tuning tuning;
  private final Hardware hardware;
  private final MemoryCap memory;
  private final ServingShares shares;
  private final Network network;
  private final ThreadPools pools;

  public WorkerResources(Settings settings, UUID id) {
    this.id = id;
    tuning = Tuning.of(settings);
    hardware = new Hardware(tuning);
    memory =
        new MemoryCap(
            hardware.slabBytes(),
            settings.get(Parameters.STORE_PERCENT),
            tuning.plain(),
            hardware.gpuIfAny() != null);
    shares = new ServingShares(memory.capacity(Budget.SERVING));
    network = new Network(settings.get(Parameters.NETWORK_THREADS), tuning.timeout());
    pools = new ThreadPools(settings.get(Parameters.IO_THREADS));
  }

  /** Applies the values in {@code changed} of those settings that may change while running. */
  public synchronized void tune(Settings changed) {
    Settings settings = tuning.settings();
    for (Parameter<?> parameter : Parameters.REGISTRY.parameters()) {
      if (Parameters.REGISTRY.isLive(parameter)) {
        settings = settings.with(parameter, changed.text(parameter), changed.source(parameter));
      }
    }
    tuning = Tuning.of(settings);
  }

  public UUID id() {
    return id;
  }

  public Tuning tuning() {
    return tuning;
  }

  public Hardware hardware() {
    return hardware;
  }

  public MemoryCap memory() {
    return memory;
  }

  public ServingShares shares() {
    return shares;
  }

  public Network network() {
    return network;
  }

  public ThreadPools pools() {
    return pools;
  }

  @Override
  public void close() {
    network.close();
    pools.close();
  }
}
