package io.railyard.transport.memory;

import static java.util.Objects.requireNonNull;

import io.railyard.Internal;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Splits one worker's memory cap into budgets. The arenas of its scopes draw on them a slab at a
 * time.
 */
@Internal
public final class MemoryCap {
  /** The smallest allowed cap. The cap also covers buffers outside the slabs. */
  public static final long MINIMUM = 8L << 20;

  /** The fewest bytes of slabs that an arena can work with, which is eight of the smallest size. */
  public static final long MIN_ARENA = 4L << 20;

  private static final int MIN_SLAB = 512 << 10;
  private static final int MAX_SLAB = 256 << 20;

  private final int slabSize;
  private final Map<Budget, SlabPool> pools = new EnumMap<>(Budget.class);
  private final SlabPool transit;
  private final SlabPool copies;

  /**
   * Plans the budgets; nothing is allocated yet.
   *
   * @param bytes what is left of the cap for slabs
   * @param storePercent the store's share; serving and receiving each get half of the remainder
   * @param plain the access that peers get to the serving and store budgets
   * @param gpu whether bytes are staged to and from a GPU
   */
  public MemoryCap(long bytes, int storePercent, Region.Access plain, boolean gpu) {
    slabSize = (int) Math.max(MIN_SLAB, Math.min(MAX_SLAB, Long.highestOneBit(bytes / 16)));
    int slabs = (int) (bytes / slabSize);
    int store = Math.max(0, Math.min(slabs * storePercent / 100, slabs - 4));
    int serving = Math.max(1, (slabs - store) / 2);
    int transitSlabs = gpu ? Math.max(1, (slabs - store - serving) / 2) : 1;
    int receiving = Math.max(1, slabs - store - serving - transitSlabs);
    int copySlabs = gpu || !plain.peersRead() ? (serving + 1) / 2 : 0;
    copies = new SlabPool(slabSize, copySlabs, Region.Access.READ, true);
    pools.put(Budget.SERVING, new SlabPool(slabSize, serving - copySlabs, plain, true));
    pools.put(Budget.RECEIVING, new SlabPool(slabSize, receiving, Region.Access.LOCAL, true));
    pools.put(Budget.STORE, new SlabPool(slabSize, store, plain, false));
    transit = new SlabPool(slabSize, transitSlabs, Region.Access.LOCAL, true);
  }

  /** Bytes handed out and not yet returned. */
  public long used() {
    return all().mapToLong(SlabPool::used).sum();
  }

  /** Bytes taken from the host. */
  public long reserved() {
    return all().mapToLong(SlabPool::reserved).sum();
  }

  public long capacity(Budget budget) {
    return pool(budget).capacity();
  }

  int slabSize() {
    return slabSize;
  }

  SlabPool pool(Budget budget) {
    return requireNonNull(pools.get(budget));
  }

  SlabPool transit() {
    return transit;
  }

  SlabPool copies() {
    return copies;
  }

  Stream<SlabPool> all() {
    return Stream.concat(pools.values().stream(), Stream.of(transit, copies));
  }
}
