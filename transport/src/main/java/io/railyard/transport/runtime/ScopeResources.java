package io.railyard.transport.runtime;

import io.railyard.transport.conf.Parameters;
import io.railyard.transport.conf.Tuning;
import io.railyard.transport.lease.LeaseTable;
import io.railyard.transport.memory.Arena;
import io.railyard.transport.memory.GpuArena;
import io.railyard.transport.memory.GpuMemory;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.Registrar;
import io.railyard.transport.memory.RegistrationCache;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.wire.Network;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one scope owns: its lanes, the memory that is registered with them, and its counters.
 * Thread-safe.
 */
public final class ScopeResources implements AutoCloseable {
  private final WorkerResources worker;
  private final TrafficCounters traffic = new TrafficCounters();
  private final Lanes lanes;
  private final LeaseTable leases;
  private final Arena arena;
  private final RegistrationCache registrations;
  private final @Nullable GpuArena gpu;
  private volatile LongConsumer regionEnded = region -> {};

  public ScopeResources(WorkerResources worker) throws IOException {
    this.worker = worker;
    Settings settings = worker.tuning().settings();
    lanes = new Lanes(worker);
    lanes.missing().forEach((lane, why) -> traffic.passedOver().add(lane.toString(), why));
    GpuMemory gpuMemory = worker.hardware().gpuIfAny();
    List<MemoryDomain> domains =
        Stream.<MemoryDomain>concat(lanes.all().stream(), Stream.ofNullable(gpuMemory)).toList();
    Registrar registrar = new Registrar(domains, region -> regionEnded.accept(region));
    try {
      leases = new LeaseTable(registrar);
    } catch (IOException e) {
      lanes.close();
      throw e;
    }
    arena = new Arena(worker.memory(), registrar);
    registrations =
        new RegistrationCache(
            registrar,
            Parameters.registrations(settings),
            worker.hardware().pinnedFileBytes(),
            worker.tuning().plain());
    gpu =
        gpuMemory == null
            ? null
            : new GpuArena(gpuMemory, registrar, Parameters.registrations(settings));
  }

  /** Sets the listener that receives the id of each freed region. */
  public void whenRegionEnds(LongConsumer listener) {
    regionEnded = listener;
  }

  /**
   * Allocates memory for an encrypted or staged copy, or fails at the timeout. Only leases hold
   * that memory for long, and they expire.
   */
  public CompletableFuture<List<Slice>> allocateCopy(long length) {
    CompletableFuture<List<Slice>> room = arena.allocateCopy(length);
    Deadline deadline = Deadline.after(tuning().timeout());
    network()
        .at(
            deadline,
            room,
            () ->
                room.completeExceptionally(
                    new IOException("no serving memory within " + deadline)));
    return room;
  }

  public Arena arena() {
    return arena;
  }

  public RegistrationCache registrations() {
    return registrations;
  }

  public @Nullable GpuArena gpuIfAny() {
    return gpu;
  }

  public WorkerResources worker() {
    return worker;
  }

  public Tuning tuning() {
    return worker.tuning();
  }

  public Network network() {
    return worker.network();
  }

  public Lanes lanes() {
    return lanes;
  }

  public LeaseTable leases() {
    return leases;
  }

  public TrafficCounters traffic() {
    return traffic;
  }

  @Override
  public void close() {
    registrations.close();
    arena.close();
    if (gpu != null) {
      gpu.close();
    }
    leases.close();
    lanes.close();
  }
}
