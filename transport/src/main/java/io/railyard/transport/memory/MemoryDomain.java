package io.railyard.transport.memory;

import io.railyard.Internal;
import org.jspecify.annotations.Nullable;

/** The part of a lane that registers one scope's regions, so that peers can read them. */
@Internal
public interface MemoryDomain {
  /** This domain's bit in a {@link RemoteKey}. */
  int bit();

  /** Returns null for a region that this domain cannot serve. */
  @Nullable Registration register(Region region);

  /** The registration of one region with one domain. */
  interface Registration extends AutoCloseable {
    /** What a peer needs besides the region's address to read it. */
    byte[] key();

    /** Whether a peer may still touch the region's addresses after this is closed. */
    default boolean outlivesItsKey() {
      return false;
    }

    @Override
    default void close() {}
  }
}
