package io.railyard.transport.lane.verbs;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Backoff;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The verbs lane to one peer. */
final class VerbsLink implements Link {
  private final VerbsLane lane;
  private final List<PortAddress> theirs;
  private final int rotation;
  private final int peerDevices;
  private final QueuePairConnector connector;
  private final RailPool rails;

  /**
   * {@code rotation} picks the local port to start with. It differs from link to link, so that all
   * ports are used even if each link has few connections.
   */
  VerbsLink(VerbsLane lane, Peer peer, List<PortAddress> theirs, int rotation) throws IOException {
    this(lane, theirs, rotation, new QueuePairConnector(lane.ports(), lane.options(), peer), 0);
    if (lane.addresses().stream().allMatch(port -> port.reachablePorts(0, theirs).isEmpty())) {
      throw new IOException("the peer's RDMA ports are on another kind of network");
    }
  }

  private VerbsLink(
      VerbsLane lane,
      List<PortAddress> theirs,
      int rotation,
      QueuePairConnector connector,
      int firstSlot) {
    this.lane = lane;
    this.theirs = theirs;
    this.rotation = rotation;
    this.peerDevices = 1 + theirs.stream().mapToInt(PortAddress::device).max().orElse(0);
    this.connector = connector;
    List<FabricPath> paths = new ArrayList<>();
    for (int i = 0; i < lane.ports().size(); i++) {
      List<Integer> peerPorts = lane.addresses().get(i).reachablePorts(i, theirs);
      if (!peerPorts.isEmpty()) {
        paths.add(
            new FabricPath(lane.ports().get(i), peerPorts, new Backoff(lane.options().backoff())));
      }
    }
    Collections.rotate(paths, -rotation);
    rails =
        new RailPool(
            paths,
            lane.options(),
            (slot, local, remote) -> connector.open(firstSlot + slot, local, remote));
  }

  /**
   * Returns a link with queue pairs of its own for GPU reads. PCIe access control or an IOMMU can
   * fail such a read, and that breaks the whole queue pair.
   */
  @Override
  public Link gpuLink() {
    return new VerbsLink(lane, theirs, rotation, connector, RailPool.MAX_SLOTS);
  }

  @Override
  public boolean reaches(RemoteRegion region) {
    return RegionRegistrations.covers(region, peerDevices);
  }

  @Override
  public boolean accepts(Region local) {
    return local.registration(LaneId.VERBS.bit()) != null;
  }

  @Override
  public FileAccess fileAccess() {
    return FileAccess.PINNED;
  }

  @Override
  public CompletableFuture<List<Rail>> rails(boolean bulk) {
    return rails.get(bulk);
  }

  @Override
  public void onMessage(byte[] message) throws IOException {
    connector.onMessage(message);
  }

  @Override
  public void close() {
    connector.close();
  }
}
