package io.railyard.transport.memory;

import io.railyard.Internal;
import io.railyard.transport.util.RefCount;
import java.io.IOException;
import java.util.List;
import java.util.function.LongConsumer;

/** Registers and frees the regions of one scope. Thread-safe. */
@Internal
public final class Registrar {
  private final List<? extends MemoryDomain> domains;
  private final LongConsumer freed;

  /** {@code freed} receives the id of each freed region, so that peers can be told to detach it. */
  public Registrar(List<? extends MemoryDomain> domains, LongConsumer freed) {
    this.domains = domains;
    this.freed = freed;
  }

  /**
   * Allocates a dedicated, zeroed region outside the arena. It is freed when its last slice closes.
   */
  public Slice allocate(int length, Region.Access access) throws IOException {
    return allocate(length, access, () -> {});
  }

  Slice allocate(int length, Region.Access access, Runnable whenFreed) throws IOException {
    Region region = register(Backing.Host.allocate(length), access);
    return new Slice(
        region,
        0,
        length,
        new RefCount(
            () -> {
              free(region);
              whenFreed.run();
            }));
  }

  Region register(Backing backing, Region.Access access) {
    return new Region(backing, access, domains);
  }

  void free(Region region) {
    region.free();
    freed.accept(region.id());
  }
}
