package io.railyard.transport.lane.verbs;

import io.railyard.transport.os.NativeFunction;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.RefCount;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One scope's protection domain on one adapter, with the completion queue that all its queue pairs
 * share. Registrations and queue pairs each hold it open.
 */
final class Device {
  private static final Logger LOG = LoggerFactory.getLogger(Device.class);

  final Adapter adapter;
  final Ibverbs verbs;
  final int position;
  final long pd;
  final CompletionQueue completions;
  final RefCount holders;

  private final @Nullable NativeFunction relaxedRegistration;
  private final Executor slowCalls;
  private final AtomicReference<@Nullable String> lostReason = new AtomicReference<>();

  /** Takes ownership of the adapter, and closes it if this constructor throws. */
  Device(Adapter adapter, int position, VerbsHost host, Executor slowCalls) throws IOException {
    this.adapter = adapter;
    this.verbs = adapter.verbs;
    this.position = position;
    this.relaxedRegistration = host.relaxedRegistration;
    this.slowCalls = slowCalls;
    Deque<Runnable> undo = new ArrayDeque<>(List.of(adapter::close));
    holders = new RefCount(() -> undo.forEach(Runnable::run));
    try {
      undo.push(host.memlock.claimScope());
      long domain = verbs.handle(verbs.allocPd.call(adapter.context), "ibv_alloc_pd");
      undo.push(() -> adapter.verbs.deallocPd.call(domain));
      pd = domain;
      completions = new CompletionQueue(adapter, pd, undo);
    } catch (IOException e) {
      holders.release();
      throw new IOException(adapter.name + ": " + e.getMessage(), e);
    }
  }

  /** Stops using the device for the rest of the scope's life, and fails all its pending work. */
  void markLost(String how) {
    if (lostReason.compareAndSet(null, how)) {
      LOG.warn("The RDMA device {} {}, so Railyard does without it", adapter.name, how);
      IOException cause = new IOException(adapter.name + " " + how);
      // Fail the work on another thread. The caller may hold the arena's lock, and the callbacks of
      // that work may need it.
      var unused =
          Futures.on(
              slowCalls,
              () -> {
                completions.fail(queue -> true, cause);
                return true;
              });
    }
  }

  boolean isLost() {
    return lostReason.get() != null;
  }

  void checkPresent() throws IOException {
    if (isLost()) {
      throw new IOException("the device " + lostReason.get());
    }
  }

  /** A registered range. Close it once. */
  record Pin(Device device, long handle, int localKey, int remoteKey) implements AutoCloseable {
    @Override
    public void close() {
      device.verbs.deregMr.call(handle);
      device.holders.release();
    }
  }

  /**
   * Registers a range with the device. Returns null if the device is lost.
   *
   * @param anyOrder whether the range may use relaxed ordering, if {@code verbs.relaxed.ordering}
   *     is on
   */
  @Nullable Pin pin(long address, long length, int access, boolean anyOrder) throws IOException {
    if (isLost()) {
      return null;
    }
    if (length > adapter.maxRegistration) {
      throw new IOException(
          adapter.name + " registers at most " + adapter.maxRegistration + " bytes");
    }
    hold();
    try {
      long handle =
          verbs.handle(
              anyOrder && relaxedRegistration != null
                  ? relaxedRegistration.call(
                      pd, address, length, address, access | Abi.RELAXED_ORDERING, 0)
                  : verbs.regMr.call(pd, address, length, access),
              "ibv_reg_mr on " + adapter.name);
      return new Pin(
          this, handle, (int) Struct.read(handle, Abi.LKEY), (int) Struct.read(handle, Abi.RKEY));
    } catch (IOException e) {
      try {
        if (adapter.isResponding()) {
          throw e;
        }
        // The device is gone, but the poller may not have seen the event yet.
        markLost("no longer answers");
        return null;
      } finally {
        holders.release();
      }
    }
  }

  void hold() throws IOException {
    if (!holders.tryRetain()) {
      throw new IOException("the scope is closed");
    }
  }
}
