package io.railyard.transport.memory;

import io.railyard.Internal;
import io.railyard.transport.util.LogOnce;
import io.railyard.transport.util.RefCount;
import io.railyard.transport.util.SharedCache;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One scope's memory on its worker's GPU. Its slices can be sent and read into like host slices.
 * Thread-safe.
 */
public final class GpuArena {
  private static final Logger LOG = LoggerFactory.getLogger(GpuArena.class);

  private final LogOnce logged = new LogOnce();
  private final GpuMemory memory;
  private final Registrar scope;
  private final SharedCache<GpuDriver.Allocation, Region> callerRegions;
  private final AtomicLong dedicatedBytes = new AtomicLong();

  @Internal
  public GpuArena(GpuMemory memory, Registrar scope, int registrations) {
    this.memory = memory;
    this.scope = scope;
    this.callerRegions = new SharedCache<>(registrations, scope::free);
    memory.store.open(scope);
    memory.receiving.open(scope);
  }

  public String name() {
    return memory.driver().name();
  }

  /** The size of a slab, a power of two of at least 2 MiB. */
  public int maxAllocation() {
    return memory.slabSize;
  }

  /** Device memory for bytes that peers will read, or null if the cap or the device has no room. */
  public @Nullable Slice tryAllocate(int length) {
    return memory.store.tryAllocate(scope, length);
  }

  /**
   * Allocates memory to read into, of any length. The memory comes from a slab if one has room.
   * Otherwise it is a dedicated allocation outside the cap, in managed memory if the device is
   * full.
   *
   * @throws IOException if the device is full, and cannot keep managed memory on the host
   */
  public Slice allocateTarget(int length) throws IOException {
    Slice pooled = length <= memory.slabSize ? memory.receiving.tryAllocate(scope, length) : null;
    try {
      return pooled != null ? pooled : allocateDedicated(length, false, Region.Access.LOCAL);
    } catch (IOException full) {
      return fallBackToManaged(length, full);
    }
  }

  /** Managed memory is never exported or given to an RDMA device: only the driver copies to it. */
  private Slice fallBackToManaged(int length, IOException full) throws IOException {
    // Without oversubscription, all managed memory must fit on the device, or the job's next kernel
    // cannot start.
    if (!memory.driver().canOversubscribe()) {
      throw new IOException(
          full.getMessage() + ", and it cannot keep managed memory on the host", full);
    }
    Slice managed;
    try {
      managed = allocateDedicated(length, true, Region.Access.LOCAL);
    } catch (IOException e) {
      throw new IOException(full.getMessage() + "; as managed memory, " + e.getMessage(), e);
    }
    if (logged.first("managed")) {
      LOG.warn("Arriving bytes go to managed memory, which is slower: {}", full.getMessage());
    }
    return managed;
  }

  /** Managed memory, outside the cap. It cannot be exported, so peers get it by staging. */
  public Slice allocateManaged(int length) throws IOException {
    return allocateDedicated(length, true, memory.options.plain());
  }

  private Slice allocateDedicated(int length, boolean managed, Region.Access access)
      throws IOException {
    GpuDriver.Allocation allocation = memory.driver().allocate(Math.max(1, length), managed);
    Region region =
        scope.register(
            memory.backing(allocation, false, () -> memory.driver().free(allocation.address())),
            access);
    dedicatedBytes.addAndGet(length);
    return new Slice(
        region,
        0,
        length,
        new RefCount(
            () -> {
              scope.free(region);
              dedicatedBytes.addAndGet(-length);
            }));
  }

  public MemoryType typeOf(long address) throws IOException {
    GpuDriver.Allocation allocation = memory.driver().find(address);
    return allocation == null ? MemoryType.HOST : allocation.type();
  }

  /**
   * Registers device or managed memory that the caller allocated. The caller must keep the memory
   * until the slice and the messages that carry it are closed. It is never exported to another
   * process, because the caller could free it while that process has it mapped. Peers get it by
   * GPUDirect or by staging.
   *
   * @throws IllegalArgumentException unless the range lies in one such allocation
   */
  public Slice acquire(long address, long length) throws IOException {
    GpuDriver.Allocation whole = memory.driver().find(address);
    if (whole == null || length < 0 || length > whole.address() + whole.length() - address) {
      throw outsideGpuMemory(address, length);
    }
    SharedCache.Use<Region> use =
        callerRegions.acquire(
            whole,
            () -> scope.register(memory.backing(whole, false, () -> {}), memory.options.plain()));
    return new Slice(use.value(), address - whole.address(), length, use.holders());
  }

  /**
   * Wraps a job's buffer, on any GPU of the same vendor as this arena's, as the source of a copy
   * within this process. It first waits for the work that may still be writing the buffer. Nothing
   * is registered, so the slice cannot be sent. The range may span adjacent mappings.
   *
   * @throws IllegalArgumentException unless the whole range is GPU memory
   */
  @Internal
  public Slice borrow(long address, long length) throws IOException {
    GpuDriver driver = memory.driver();
    driver.synchronize();
    MemoryType type = MemoryType.CUDA;
    for (long at = address; at < address + length; ) {
      GpuDriver.Allocation part = driver.find(at);
      if (part == null) {
        throw outsideGpuMemory(address, length);
      }
      driver.synchronizeContextOf(at);
      type = part.type();
      at = part.address() + part.length();
    }
    Region region =
        new Region(
            memory.backing(new GpuDriver.Allocation(0, address, length, type), false, () -> {}),
            Region.Access.LOCAL,
            List.of());
    return new Slice(region, 0, length, new RefCount(region::free));
  }

  private static IllegalArgumentException outsideGpuMemory(long address, long length) {
    return new IllegalArgumentException(
        "%d bytes at 0x%x are not inside one allocation of GPU memory".formatted(length, address));
  }

  /**
   * Call this before freeing an allocation that was passed to {@link #acquire}. Its registration
   * ends once its slices are closed.
   */
  public void invalidate(long address) {
    callerRegions.invalidateIf(
        whole -> address >= whole.address() && address - whole.address() < whole.length());
  }

  /** Waits for the work queued on the GPU, and in the calling thread's own context or device. */
  public void synchronize() throws IOException {
    memory.driver().synchronize();
  }

  /** Whether RDMA devices may be given this memory. */
  @Internal
  public boolean isDirect() {
    return memory.options.direct();
  }

  @Internal
  public long used() {
    return memory.used() + dedicatedBytes.get();
  }

  /** Slices that are still held stay valid. */
  @Internal
  public void close() {
    callerRegions.close();
    memory.store.close(scope);
    memory.receiving.close(scope);
  }
}
