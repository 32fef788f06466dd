package io.railyard.transport.lane.verbs;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What a peer needs to know of one port.
 *
 * <pre>
 * device:1 ethernet:1 lid:2 gid:16 mtu:1 max message:4 Mb/s:4 reads:1
 * </pre>
 *
 * @param device the place of the port's device among the keys of a region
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
   * Picks the peer's port for this one, which is number {@code position} among ours: the one on the
   * nearest subnet, and of several, the one in the same position.
   *
   * @return -1 if the peer has no port of this kind
   */
  int partner(int position, List<PortAddress> theirs) {
    int nearest = theirs.stream().mapToInt(this::nearness).max().orElse(-1);
    int[] best =
        IntStream.range(0, theirs.size()).filter(i -> nearness(theirs.get(i)) == nearest).toArray();
    return nearest < 0 ? -1 : best[position % best.length];
  }

  /** Host bits are left out, or every port of a flat network would pick the same partner. */
  private int nearness(PortAddress other) {
    if (ethernet != other.ethernet || gid.isIpv4() != other.gid.isIpv4()) {
      return -1;
    }
    return Math.min(gid.sharedBits(other.gid), gid.isIpv4() ? 96 + 24 : 64);
  }
}
