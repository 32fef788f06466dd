package io.railyard.transport.runtime;

import io.railyard.transport.conf.GpuParameters;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.conf.Tuning;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.verbs.VerbsHost;
import io.railyard.transport.lease.LeaseTable;
import io.railyard.transport.memory.Gpu;
import io.railyard.transport.memory.GpuMemory;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** What a worker finds out about its host before it plans its memory. */
public final class Hardware {
  private @Nullable VerbsHost verbs;
  private IOException noVerbs = new IOException("it is not allowed");
  private @Nullable GpuMemory gpu;
  private String noGpu = "";
  private long slabBytes;
  private long pinnedFileBytes;

  Hardware(Tuning tuning) {
    slabBytes = tuning.slabBytes();
    Settings settings = tuning.settings();
    try {
      Gpu device = GpuParameters.open(settings);
      gpu =
          new GpuMemory(
              device,
              new GpuMemory.Options(
                  settings.get(GpuParameters.MEMORY),
                  settings.get(GpuParameters.RESERVE),
                  settings.get(GpuParameters.DIRECT) && device.driver().hasDirectRdma(),
                  tuning.leaseTimeout(),
                  tuning.plain()));
    } catch (IOException e) {
      noGpu = Futures.describe(e);
    }
    if (tuning.settings().get(Parameters.LANES).contains(LaneId.VERBS)) {
      try {
        // Under a memlock limit, the arena takes priority over pinned files.
        long forArena = slabBytes - settings.get(Parameters.VERBS_FILES);
        VerbsHost host =
            new VerbsHost(
                settings,
                new VerbsHost.Demand(
                    forArena,
                    slabBytes - forArena,
                    Parameters.requestsVerbs(settings),
                    LeaseTable.BYTES,
                    Parameters.endpoints(settings) * settings.get(Parameters.CONNECTIONS)));
        slabBytes = Math.min(forArena, host.pinnable());
        pinnedFileBytes = tuning.encrypt() ? 0 : host.pinnable() - slabBytes;
        verbs = host;
      } catch (IOException e) {
        noVerbs = e;
      }
    }
  }

  /** Returns the host's RDMA ports, or throws with the reason that the verbs lane is off. */
  VerbsHost verbs() throws IOException {
    if (verbs == null) {
      throw noVerbs;
    }
    return verbs;
  }

  @Nullable GpuMemory gpuIfAny() {
    return gpu;
  }

  public IOException whyNoGpu() {
    return new IOException(noGpu);
  }

  long slabBytes() {
    return slabBytes;
  }

  long pinnedFileBytes() {
    return pinnedFileBytes;
  }
}
