package io.railyard.transport.lane;

import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.Region;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * One way to move bytes, opened for one protection scope. A lane that is not available on this host
 * says why by throwing from its constructor.
 */
public interface Lane extends MemoryDomain, AutoCloseable {
  LaneId id();

  @Override
  default int bit() {
    return id().bit();
  }

  /** The bytes that a peer needs in order to link to this lane. They may have any length. */
  byte[] address();

  /**
   * Makes this side's link to a peer. It runs on an event loop, so it is quick and opens nothing.
   *
   * @throws IOException saying why this lane does not reach the peer
   */
  Link link(Peer peer, byte[] address) throws IOException;

  /** Returns this lane's device atomics for a region, or null if processors are to perform them. */
  default @Nullable AtomicWords words(Region region) {
    return null;
  }

  /** Regions of peers that this lane holds mapped or open. */
  default int attachments() {
    return 0;
  }

  @Override
  default void close() {}
}
