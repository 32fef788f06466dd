package io.railyard.transport.lane.tcp;

import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.Region;
import io.railyard.transport.wire.Network;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Reaches every peer. The handshake is its trial. */
public final class TcpLane implements Lane {
  /**
   * What the lane's connections share.
   *
   * @param stall how long a send may make no progress before its buffers are taken back
   */
  public record Options(Network network, int connections, Duration connect, Duration stall) {}

  private final Options options;

  public TcpLane(Options options) {
    this.options = options;
  }

  @Override
  public LaneId id() {
    return LaneId.TCP;
  }

  @Override
  public byte[] address() {
    return new byte[0];
  }

  /** Files are left out: sending one would put disk I/O on an event loop. */
  @Override
  public MemoryDomain.@Nullable Registration register(Region region) {
    return region.backing() instanceof Backing.Host ? () -> new byte[0] : null;
  }

  @Override
  public Link link(Peer peer, byte[] address) {
    return new TcpLink(peer, options);
  }
}
