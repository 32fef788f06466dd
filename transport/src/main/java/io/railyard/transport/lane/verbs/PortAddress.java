package io.railyard.transport.lane.verbs;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What a peer needs to know of one port.
 *
 * <pre>
 * device:1 ethernet:1 lid:2 gid:16 mtu:1 max message:4 Mb/s:4 reads:1
 * </pre>
 *
 * @param device the index of the port's device, which selects one of a region's remote keys
 * @param reads how many reads and atomics the device serves at once on a queue pair
 */
record PortAddress(
    int device,
    boolean ethernet,
    int lid,
    Gid gid,
    int mtu,
    int maxMessage,
    int megabits,
    int reads) {
  static final int BYTES = 30;

  PortAddress {
    if (mtu < Abi.MTU_256 || mtu > Abi.MTU_4096 || maxMessage < 4096 || megabits < 1 || reads < 1) {
      throw new IllegalArgumentException("a port with impossible limits");
    }
  }

  void encode(ByteBuffer out) {
    out.put((byte) device).put((byte) (ethernet ? 1 : 0)).putShort((short) lid);
    out.putLong(gid.high()).putLong(gid.low());
    out.put((byte) mtu).putInt(maxMessage).putInt(megabits).put((byte) reads);
  }

  static PortAddress decode(ByteBuffer in) {
    return new PortAddress(
        Byte.toUnsignedInt(in.get()),
        in.get() != 0,
        Short.toUnsignedInt(in.getShort()),
        new Gid(in.getLong(), in.getLong()),
        in.get(),
        in.getInt(),
        in.getInt(),
        Byte.toUnsignedInt(in.get()));
  }

  static byte[] encodeAll(List<PortAddress> ports) {
    ByteBuffer out = ByteBuffer.allocate(BYTES * ports.size());
    ports.forEach(port -> port.encode(out));
    return out.array();
  }

  static List<PortAddress> decodeAll(byte[] bytes) throws IOException {
    try {
      List<PortAddress> ports = new ArrayList<>();
      for (ByteBuffer in = ByteBuffer.wrap(bytes); in.hasRemaining(); ) {
        ports.add(decode(in));
      }
      return ports;
    } catch (IllegalArgumentException | BufferUnderflowException e) {
      throw new IOException("the peer's verbs address is malformed", e);
    }
  }

  /**
   * Returns the indexes of the peer's ports that this port may be able to reach, in the order to
   * try them. Ports on the nearest subnet come first. Ties go to the port whose position is closest
   * to {@code position}, which is this port's index among our own.
   */
  List<Integer> reachablePorts(int position, List<PortAddress> theirs) {
    return IntStream.range(0, theirs.size())
        .boxed()
        .filter(i -> sharedPrefixBits(theirs.get(i)) >= 0)
        .collect(
            Collectors.groupingBy(
                i -> -sharedPrefixBits(theirs.get(i)), TreeMap::new, Collectors.toList()))
        .values()
        .stream()
        .flatMap(
            equals ->
                IntStream.range(0, equals.size())
                    .boxed()
                    .sorted(Comparator.comparingInt(i -> Math.abs(i - position % equals.size())))
                    .map(equals::get))
        .toList();
  }

  /**
   * The length of the common subnet prefix, or -1 if the ports are on different kinds of network.
   * Host bits are ignored, or all ports of a flat network would pick the same peer port.
   */
  private int sharedPrefixBits(PortAddress other) {
    if (ethernet != other.ethernet || gid.isIpv4() != other.gid.isIpv4()) {
      return -1;
    }
    return Math.min(gid.sharedBits(other.gid), gid.isIpv4() ? 96 + 24 : 64);
  }
}
