package io.railyard.transport.lane.verbs;

import io.railyard.transport.util.Backoff;
import java.util.ArrayList;
import java.util.List;

/** One of our ports, and those of one peer that may be on its fabric. Thread-safe. */
final class FabricPath {
  final Port local;
  final Backoff backoff;

  private final List<Integer> partners;

  FabricPath(Port local, List<Integer> partners, Backoff backoff) {
    this.local = local;
    this.partners = new ArrayList<>(partners);
    this.backoff = backoff;
  }

  /** In the order to try them. */
  synchronized List<Integer> partners() {
    return List.copyOf(partners);
  }

  /** From now on that port comes first. */
  synchronized void reached(Integer partner) {
    partners.remove(partner);
    partners.add(0, partner);
    backoff.passed();
  }
}
