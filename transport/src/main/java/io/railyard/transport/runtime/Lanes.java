package io.railyard.transport.runtime;

import io.railyard.transport.conf.Parameters;
import io.railyard.transport.conf.Tuning;
import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.LaneSetupException;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.cma.CmaLane;
import io.railyard.transport.lane.ipc.IpcLane;
import io.railyard.transport.lane.self.SelfLane;
import io.railyard.transport.lane.shm.ShmLane;
import io.railyard.transport.lane.tcp.TcpLane;
import io.railyard.transport.lane.ucx.UcxLibrary;
import io.railyard.transport.lane.verbs.VerbsLane;
import io.railyard.transport.memory.GpuMemory;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The lanes of one scope, and why each of the others is missing. */
public final class Lanes implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Lanes.class);

  private final Map<LaneId, Lane> open = new EnumMap<>(LaneId.class);
  private final Map<LaneId, String> missing = new EnumMap<>(LaneId.class);
  private final Set<LaneId> slowToAnswer = ConcurrentHashMap.newKeySet();

  Lanes(WorkerResources worker) {
    Settings settings = worker.tuning().settings();
    Set<LaneId> allowed = settings.get(Parameters.LANES);
    for (LaneId id : LaneId.values()) {
      if (!allowed.contains(id)) {
        if (!id.isOptIn()) {
          missing.put(id, "not allowed by " + settings.key(Parameters.LANES));
        }
        continue;
      }
      try {
        open.put(id, create(id, worker));
      } catch (IOException e) {
        missing.put(id, Futures.describe(e));
        if (e instanceof LaneSetupException || id.isOptIn()) {
          LOG.warn("The {} lane is off: {}", id, missing.get(id));
        } else {
          LOG.info("The {} lane is off: {}", id, missing.get(id));
        }
      }
    }
  }

  private static Lane create(LaneId id, WorkerResources worker) throws IOException {
    Tuning tuning = worker.tuning();
    Settings settings = tuning.settings();
    Executor copiers = worker.pools()::copy;
    int capacity = Parameters.registrations(settings);
    long mappable = settings.get(Parameters.MEMORY) / 2;
    return switch (id) {
      case SELF -> new SelfLane(copiers);
      case SHM -> new ShmLane(id, copiers, capacity, mappable);
      case CUDA_IPC -> {
        GpuMemory gpu = worker.hardware().gpuIfAny();
        if (gpu == null) {
          throw worker.hardware().whyNoGpu();
        }
        yield new IpcLane(
            gpu.driver(), new ShmLane(id, copiers, capacity, mappable), copiers, capacity);
      }
      case CMA -> new CmaLane(copiers, settings.get(Parameters.CMA_PTRACER));
      case UCX -> {
        if (tuning.encrypt()) {
          throw new IOException(
              "UCX may let any peer read any memory, and "
                  + settings.key(Parameters.ENCRYPT)
                  + " is on");
        }
        yield UcxLibrary.openLane(settings, worker.network(), capacity);
      }
      case VERBS ->
          new VerbsLane(
              worker.hardware().verbs(),
              new VerbsLane.Options(
                  worker.network(),
                  copiers,
                  settings.get(Parameters.CONNECTIONS),
                  // A link may wait for two attempts, and the lanes that are tried after verbs need
                  // part of the connect timeout too.
                  tuning.connectTimeout().dividedBy(4),
                  tuning.laneRetry(),
                  tuning.timeout()));
      case TCP ->
          new TcpLane(
              new TcpLane.Options(
                  worker.network(),
                  worker.pools()::copy,
                  settings.get(Parameters.CONNECTIONS),
                  tuning.connectTimeout(),
                  tuning.leaseTimeout()));
    };
  }

  /**
   * The lanes that are open or have a reason for being off, most preferred first. An opt-in lane
   * that the settings do not name is left out.
   */
  public List<LaneId> considered() {
    return Arrays.stream(LaneId.values())
        .filter(id -> open.containsKey(id) || missing.containsKey(id))
        .toList();
  }

  /** The reason that each missing lane is off. */
  Map<LaneId, String> missing() {
    return missing;
  }

  /**
   * The lanes on which a trial read was slow and no trial read has passed since. Any thread may
   * modify the set.
   */
  public Set<LaneId> slowToAnswer() {
    return slowToAnswer;
  }

  public List<Lane> all() {
    return List.copyOf(open.values());
  }

  public Map<String, byte[]> addresses() {
    return open.values().stream().collect(Collectors.toMap(l -> l.id().toString(), Lane::address));
  }

  /** Links to a peer, or says why that lane does not reach it. */
  public Link link(LaneId id, Peer peer, Map<String, byte[]> peerAddresses) throws IOException {
    Lane lane = open.get(id);
    if (lane == null) {
      throw new IOException(missing.get(id));
    }
    byte[] address = peerAddresses.get(id.toString());
    if (address == null) {
      throw new IOException("the peer does not offer it");
    }
    return lane.link(peer, address);
  }

  @Override
  public void close() {
    open.values().forEach(Lane::close);
  }
}
