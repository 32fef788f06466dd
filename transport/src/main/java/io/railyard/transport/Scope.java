package io.railyard.transport;

import io.railyard.Internal;
import io.railyard.transport.lane.Lane;
import io.railyard.transport.memory.Arena;
import io.railyard.transport.memory.GpuArena;
import io.railyard.transport.memory.RegistrationCache;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.runtime.WorkerResources;
import io.railyard.transport.session.Sessions;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.ReasonCounts;
import io.railyard.transport.window.Windows;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A protection scope: one application's memory and request handlers in a worker. Peers need the
 * scope's secret to reach them. A remote key of one scope gives no access to another scope's
 * memory. Thread-safe.
 */
public final class Scope implements AutoCloseable {
  private final Worker worker;
  private final String name;
  private final Map<Integer, Handler> handlers = new ConcurrentHashMap<>();
  private final AtomicBoolean closed = new AtomicBoolean();
  private final ScopeResources resources;
  private final Windows windows;
  private final Sessions sessions;

  Scope(Worker worker, WorkerResources shared, String name, byte[] secret) throws IOException {
    this.worker = worker;
    this.name = name;
    resources = new ScopeResources(shared);
    windows = new Windows(resources);
    sessions = new Sessions(resources, name, secret, this::handler);
  }

  public Arena arena() {
    return resources.arena();
  }

  /**
   * The memory of the GPU that {@code gpu.device} names.
   *
   * @throws IOException saying why there is none
   */
  public GpuArena gpu() throws IOException {
    GpuArena gpu = resources.gpuIfAny();
    if (gpu == null) {
      throw resources.worker().hardware().whyNoGpu();
    }
    return gpu;
  }

  public RegistrationCache registrations() {
    return resources.registrations();
  }

  /**
   * Opens zeroed memory that peers may write. It is paid for from the store budget.
   *
   * @throws IOException if that budget has no room
   */
  public Window openWindow(String windowName, int length, Window.Atomics atomics)
      throws IOException {
    return windows.open(windowName, length, atomics == Window.Atomics.DEVICE);
  }

  /** Sets the handler for one type of request, which is 0 or more. */
  public void handle(int type, Handler handler) {
    if (type < 0) {
      throw new IllegalArgumentException("request types below 0 are reserved");
    }

    if (handlers.putIfAbsent(type, handler) != null) {
      throw new IllegalStateException("requests of type " + type + " already have a handler");
    }
  }

  /** A handle on the scope of the same name in another worker. Nothing is opened yet. */
  public Endpoint endpoint(WorkerAddress address) {
    return new Endpoint(sessions.outgoing(), resources, address);
  }

  /** Runs a short task on the worker's timer thread. */
  @Internal
  public void schedule(Duration delay, Runnable task) {
    resources.network().at(Deadline.after(delay), new CompletableFuture<>(), task);
  }

  public Usage usage() {
    GpuArena gpu = resources.gpuIfAny();
    return new Usage(
        resources.traffic().bytesByRail(),
        resources.traffic().failovers(),
        sessions.connections(),
        resources.leases().open(),
        resources.worker().memory().used(),
        resources.worker().memory().reserved(),
        resources.registrations().size(),
        resources.lanes().all().stream().mapToInt(Lane::attachments).sum(),
        gpu == null ? 0 : gpu.used(),
        resources.traffic().staged());
  }

  /** Why each lane is off here, or was not chosen for some peer. */
  @Internal
  public List<ReasonCounts.Reason> passedOver() {
    return resources.traffic().passedOver().list();
  }

  /** Why reads moved to another connection or lane. */
  @Internal
  public List<ReasonCounts.Reason> failovers() {
    return resources.traffic().failures().list();
  }

  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      worker.remove(name, this);
      sessions.close();
      windows.close();
      resources.close();
    }
  }

  Sessions sessions() {
    return sessions;
  }

  private @Nullable Handler handler(int type) {
    return type < 0 ? request -> windows.answer(type, request) : handlers.get(type);
  }
}
