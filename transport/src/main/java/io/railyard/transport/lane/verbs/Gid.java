package io.railyard.transport.lane.verbs;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** A port's global address: on RoCE, an IPv6 or IPv4-mapped address. */
record Gid(long high, long low) {
  static final Gid NONE = new Gid(0, 0);

  /** One entry of a port's GID table. */
  record Entry(int index, Gid gid, boolean roceV2) {}

  /** The entry to use on a RoCE port. */
  static Optional<Entry> best(List<Entry> table) {
    return table.stream()
        .filter(entry -> !entry.gid().isEmpty())
        .min(Comparator.comparingInt(Gid::rank).thenComparingInt(Entry::index));
  }

  private static int rank(Entry entry) {
    Gid gid = entry.gid();
    int scope = gid.isLinkLocal() ? 2 : gid.isIpv4() ? 0 : 1;
    return entry.roceV2() ? scope : 3 + scope;
  }

  /** Unused entries are all zero, or hold only the default prefix. */
  boolean isEmpty() {
    return low == 0 && (high == 0 || high == 0xfe80L << 48);
  }

  boolean isIpv4() {
    return high == 0 && low >>> 32 == 0xffff;
  }

  private boolean isLinkLocal() {
    return isIpv4() ? (low >>> 16 & 0xffff) == 0xa9fe : high >>> 54 == 0xfe80 >>> 6;
  }

  /** The number of leading bits in common. */
  int sharedBits(Gid other) {
    int inHigh = Long.numberOfLeadingZeros(high ^ other.high);
    return inHigh < Long.SIZE ? inHigh : Long.SIZE + Long.numberOfLeadingZeros(low ^ other.low);
  }
}
