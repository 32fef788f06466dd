package io.railyard.transport.lane.verbs;

import io.railyard.transport.util.RefCount;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * One scope's protection domain on one adapter, with the completion queue that all its queue pairs
 * share. Registrations and queue pairs each hold it open.
 */
final class Device {
  final Adapter adapter;
  final Ibverbs verbs;
  final int position;
  final long pd;
  final Completions completions;
  final RefCount holders;

  /** Takes the adapter over, even if this throws. */
  Device(Adapter adapter, int position) throws IOException {
    this.adapter = adapter;
    this.verbs = adapter.verbs;
    this.position = position;
    Deque<Runnable> undo = new ArrayDeque<>(List.of(adapter::close));
    holders = new RefCount(() -> undo.forEach(Runnable::run));
    try {
      long domain = verbs.handle(verbs.allocPd.call(adapter.context), "ibv_alloc_pd");
      undo.push(() -> adapter.verbs.deallocPd.call(domain));
      pd = domain;
      completions = new Completions(adapter, pd, undo);
    } catch (IOException e) {
      holders.release();
      throw new IOException(adapter.name + ": " + e.getMessage(), e);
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

  Pin pin(long address, long length, int access) throws IOException {
    if (length > adapter.maxRegistration) {
      throw new IOException(
          adapter.name + " registers at most " + adapter.maxRegistration + " bytes");
    }
    hold();
    try {
      long handle =
          verbs.handle(
              verbs.regMr.call(pd, address, length, access), "ibv_reg_mr on " + adapter.name);
      return new Pin(
          this, handle, (int) Struct.read(handle, Abi.LKEY), (int) Struct.read(handle, Abi.RKEY));
    } catch (IOException e) {
      holders.release();
      throw e;
    }
  }

  void hold() throws IOException {
    if (!holders.tryRetain()) {
      throw new IOException("the scope is closed");
    }
  }
}
