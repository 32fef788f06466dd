package io.railyard.transport.lane.verbs;

import io.railyard.transport.util.Backoff;
import java.util.ArrayList;
import java.util.List;

/** A local port, and the ports of one peer that may be on the same fabric. Thread-safe. */
final class FabricPath {
  final Port local;
  final Backoff backoff;

  private final List<Integer> peerPorts;

  FabricPath(Port local, List<Integer> peerPorts, Backoff backoff) {
    this.local = local;
    this.peerPorts = new ArrayList<>(peerPorts);
    this.backoff = backoff;
  }

  /** The indexes of the peer's ports, in the order to try them. */
  synchronized List<Integer> peerPorts() {
    return List.copyOf(peerPorts);
  }

  /** Records that a peer port answered: it is tried first from now on, and the backoff ends. */
  synchronized void markReached(Integer peerPort) {
    peerPorts.remove(peerPort);
    peerPorts.add(0, peerPort);
    backoff.passed();
  }
}
