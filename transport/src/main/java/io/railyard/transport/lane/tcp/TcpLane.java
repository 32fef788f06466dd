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
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The lane that reaches every peer. It needs no trial read, because the handshake has tested it.
 */
public final class TcpLane implements Lane {
  /**
   * What the lane's connections share.
   *
   * @param loaders where files are read into the page cache, so that no event loop waits for a disk
   * @param stall how long a send may make no progress before its buffers are taken back
   */
  public record Options(
      Network network, Executor loaders, int connections, Duration connect, Duration stall) {}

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

  @Override
  public MemoryDomain.@Nullable Registration register(Region region) {
    return region.backing() instanceof Backing.Host || region.backing() instanceof Backing.Disk
        ? () -> new byte[0]
        : null;
  }

  @Override
  public Link link(Peer peer, byte[] address) {
    return new TcpLink(peer, options);
  }
}
