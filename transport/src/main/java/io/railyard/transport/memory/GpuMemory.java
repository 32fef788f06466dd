package io.railyard.transport.memory;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.railyard.Internal;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One worker's share of a GPU, in slabs that its scopes take. It is also a memory domain, which
 * pins the scopes' host slabs, through which bytes are staged.
 */
@Internal
public final class GpuMemory implements MemoryDomain {
  public static final long MINIMUM = 8L << 20;

  /**
   * The driver packs smaller allocations together, so exporting one would expose its neighbours.
   */
  private static final int MIN_SLAB = 2 << 20;

  private static final int MAX_SLAB = 256 << 20;
  private static final int BIT = 6;

  /**
   * How a GPU is used.
   *
   * @param cap the most that slabs may take
   * @param reserve what slabs must leave free on the device
   * @param direct whether RDMA devices may register its memory
   * @param grace how long peers get to unmap a slab before it is freed
   * @param plain the access that peers get to memory that is sent
   */
  public record Options(
      long cap, long reserve, boolean direct, Duration grace, Region.Access plain) {}

  final Gpu gpu;
  final Options options;
  final int slabSize;
  final SlabPool store;
  final SlabPool receiving;

  public GpuMemory(Gpu gpu, Options options) {
    this.gpu = gpu;
    this.options = options;
    slabSize = (int) Math.max(MIN_SLAB, Math.min(MAX_SLAB, Long.highestOneBit(options.cap() / 8)));
    int slabs = (int) (options.cap() / slabSize);
    store =
        new SlabPool(
            slabSize,
            slabs - slabs / 4,
            options.plain(),
            true,
            length -> slab(length, options.plain().peersRead()));
    receiving =
        new SlabPool(slabSize, slabs / 4, Region.Access.LOCAL, true, length -> slab(length, false));
  }

  public GpuDriver driver() {
    return gpu.driver();
  }

  public long used() {
    return store.used() + receiving.used();
  }

  private Backing slab(int length, boolean export) throws IOException {
    long free = driver().freeBytes();
    if (free - length < options.reserve()) {
      throw new IOException("%s has only %d MiB free".formatted(driver().name(), free >> 20));
    }
    GpuDriver.Allocation slab = driver().allocate(length, false);
    Runnable release = () -> driver().free(slab.address());
    // Freeing memory that another process has mapped is undefined. So peers are told first, and the
    // slab is freed after the grace period.
    Executor later = CompletableFuture.delayedExecutor(options.grace().toMillis(), MILLISECONDS);
    return backing(slab, export, export ? () -> later.execute(release) : release);
  }

  Backing.Device backing(GpuDriver.Allocation allocation, boolean export, Runnable release) {
    return new Backing.Device(
        gpu, allocation, export, options.direct() && allocation.type() == MemoryType.CUDA, release);
  }

  @Override
  public int bit() {
    return BIT;
  }

  @Override
  public @Nullable Registration register(Region region) {
    if (!(region.backing() instanceof Backing.Host host
        && host.segment() != null
        && gpu.pin(host))) {
      return null;
    }
    return new Registration() {
      @Override
      public byte[] key() {
        return new byte[0];
      }

      @Override
      public void close() {
        driver().unpin(host.address());
      }
    };
  }
}
