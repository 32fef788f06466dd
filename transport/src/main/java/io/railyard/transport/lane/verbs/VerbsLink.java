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
  private final int turn;
  private final int peerDevices;
  private final QueuePairConnector wirer;
  private final RailPool rails;

  /** {@code turn} differs from link to link, so that few connections still use every port. */
  VerbsLink(VerbsLane lane, Peer peer, List<PortAddress> theirs, int turn) throws IOException {
    this(lane, theirs, turn, new QueuePairConnector(lane.ports(), lane.options(), peer), 0);
    if (lane.addresses().stream().allMatch(port -> port.partners(0, theirs).isEmpty())) {
      throw new IOException("the peer's RDMA ports are on another kind of network");
    }
  }

  private VerbsLink(
      VerbsLane lane, List<PortAddress> theirs, int turn, QueuePairConnector wirer, int firstSlot) {
    this.lane = lane;
    this.theirs = theirs;
    this.turn = turn;
    this.peerDevices = 1 + theirs.stream().mapToInt(PortAddress::device).max().orElse(0);
    this.wirer = wirer;
    List<FabricPath> paths = new ArrayList<>();
    for (int i = 0; i < lane.ports().size(); i++) {
      List<Integer> partners = lane.addresses().get(i).partners(i, theirs);
      if (!partners.isEmpty()) {
        paths.add(
            new FabricPath(lane.ports().get(i), partners, new Backoff(lane.options().rest())));
      }
    }
    Collections.rotate(paths, -turn);
    rails =
        new RailPool(
            paths,
            lane.options(),
            (slot, local, remote) -> wirer.open(firstSlot + slot, local, remote));
  }

  /** PCIe's access control or an IOMMU can fail a GPU's read, and with it the whole queue pair. */
  @Override
  public Link gpuLink() {
    return new VerbsLink(lane, theirs, turn, wirer, RailPool.MAX_SLOTS);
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
    wirer.onMessage(message);
  }

  @Override
  public void close() {
    wirer.close();
  }
}
