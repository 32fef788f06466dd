package io.railyard.transport.memory;

import io.railyard.Internal;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One GPU, as its vendor's module offers it through {@link java.util.ServiceLoader}. The host and
 * its GPUs share one address space. Thread-safe, and open for the life of the process.
 */
@Internal
public interface GpuDriver {
  /** Opens one vendor's GPUs. It loads the vendor's libraries only when {@link #open} is called. */
  interface Provider {
    /**
     * Takes a device's name in lower case. Throws with the reason if there is no such usable
     * device.
     */
    GpuDriver open(String device) throws IOException;
  }

  /** Two processes can map each other's GPU memory only if their GPUs have the same vendor. */
  enum Vendor {
    NVIDIA,
    AMD
  }

  /**
   * One whole allocation.
   *
   * @param id never reused, although the allocation's addresses may be
   */
  record Allocation(long id, long address, long length, MemoryType type) {}

  /** A copy between any two kinds of memory. */
  record Move(long to, long from, long length) {}

  String name();

  Vendor vendor();

  long freeBytes() throws IOException;

  Allocation allocate(long length, boolean managed) throws IOException;

  /** Whether managed memory can live on the host while the device is full. */
  boolean canOversubscribe();

  void free(long address);

  /** The allocation that an address lies in, or null for host memory. */
  @Nullable Allocation find(long address) throws IOException;

  /** Locks host memory, so that copies to and from it run at full speed beside other work. */
  void pin(long address, long length) throws IOException;

  void unpin(long address);

  /** Queues the copies on a stream of their own, and returns when none of them is still running. */
  void copy(List<Move> moves) throws IOException;

  /**
   * Waits for the work queued on this device, and in the calling thread's own context or device.
   */
  void synchronize() throws IOException;

  /**
   * Waits for the work queued in the context or on the device that an address belongs to.
   *
   * @throws IOException also if there is no way to wait for it
   */
  void synchronizeContextOf(long address) throws IOException;

  /** What another process of this host needs in order to map a whole allocation. */
  byte[] export(long address) throws IOException;

  long attach(byte[] exported) throws IOException;

  void detach(long address);

  /** Whether the host lets an RDMA device register this GPU's memory. */
  boolean hasDirectRdma();
}
