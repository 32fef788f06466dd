package io.railyard.transport.lane.verbs;

import io.railyard.transport.os.NativeMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** An open RDMA device, and the limits that it reports. */
final class Adapter implements AutoCloseable {
  /** The current address of a port, and the table entries that its queue pairs use. */
  record PortState(PortAddress address, int gidIndex, int pkeyIndex, boolean needsGrh) {}

  /** Used when a driver reports a maximum message size of 0, as MANA's does. */
  private static final int DEFAULT_MAX_MESSAGE = 1 << 20;

  final Ibverbs verbs;
  final String name;
  final long context;
  final int ports;
  final int maxQueueDepth;
  final int maxCompletions;
  final int readsIssued;
  final int readsServed;
  final long maxRegistration;
  final boolean hasAtomics;

  private Adapter(Ibverbs verbs, String name, long context, Struct attributes) {
    this.verbs = verbs;
    this.name = name;
    this.context = context;
    ports = attributes.count(Abi.PHYS_PORT_CNT);
    maxQueueDepth = attributes.count(Abi.MAX_QP_WR);
    maxCompletions = attributes.count(Abi.MAX_CQE);
    readsIssued = Math.min(255, attributes.count(Abi.MAX_QP_INIT_RD_ATOM));
    readsServed = Math.min(255, attributes.count(Abi.MAX_QP_RD_ATOM));
    maxRegistration =
        attributes.get(Abi.MAX_MR_SIZE) < 0 ? Long.MAX_VALUE : attributes.get(Abi.MAX_MR_SIZE);
    hasAtomics = attributes.get(Abi.ATOMIC_CAP) != Abi.ATOMIC_NONE;
  }

  /**
   * Opens the wanted devices, by name. Each device that cannot be used adds a line to {@code
   * problems}.
   */
  static List<Adapter> openAll(Ibverbs verbs, Predicate<String> wanted, List<String> problems) {
    List<Adapter> adapters = new ArrayList<>();
    long list = verbs.getDeviceList.call(0);
    if (list == 0) {
      return adapters;
    }
    for (int i = 0; entry(list, i) != 0; i++) {
      String name = NativeMemory.string(verbs.getDeviceName.call(entry(list, i)));
      try {
        if (wanted.test(name)) {
          adapters.add(open(verbs, name, entry(list, i)));
        }
      } catch (IOException e) {
        problems.add(name + ": " + e.getMessage());
      }
    }
    verbs.freeDeviceList.call(list);
    adapters.sort(Comparator.comparing(adapter -> adapter.name));
    return adapters;
  }

  private static long entry(long list, int index) {
    return Struct.read(list, new Abi.Member(index * Long.BYTES, Long.BYTES));
  }

  private static Adapter open(Ibverbs verbs, String name, long device) throws IOException {
    checkTransport(Struct.read(device, Abi.TRANSPORT_TYPE));
    long context = verbs.handle(verbs.openDevice.call(device), "ibv_open_device");
    try (Struct attributes = Struct.allocate(Abi.DEVICE_ATTR)) {
      verbs.check(verbs.queryDevice.call(context, attributes.address()), "ibv_query_device");
      Adapter adapter = new Adapter(verbs, name, context, attributes);
      if (adapter.readsIssued == 0 || adapter.readsServed == 0) {
        throw new IOException("it has no RDMA READ");
      }
      return adapter;
    } catch (IOException e) {
      verbs.closeDevice.call(context);
      throw e;
    }
  }

  static void checkTransport(long type) throws IOException {
    if (type != Abi.TRANSPORT_IB) {
      throw new IOException(
          type == Abi.TRANSPORT_IWARP
              ? "it is in iWARP mode, and the lane needs InfiniBand or RoCE"
              : "it is neither InfiniBand nor RoCE; the ucx lane may reach it, if it is an EFA");
    }
  }

  /**
   * Whether the device still answers a query. The kernel refuses every call on a removed device.
   */
  boolean isResponding() {
    try (Struct port = Struct.allocate(2 * Abi.PORT_ATTR)) {
      return (int) verbs.queryPort.call(context, 1, port.address()) == 0;
    }
  }

  /**
   * Queries a port. The result is not cached, because the port's addresses may change while it is
   * down.
   *
   * @param position this device's index among the lane's devices
   * @param pinnedGid a GID index, or -1 to choose one
   * @param partition the partition to use on InfiniBand, or {@link PartitionKeys#ANY}
   * @throws IOException saying why the port cannot be used
   */
  PortState port(int number, int position, int pinnedGid, int partition) throws IOException {
    // Allocate twice the size, because later releases of the library have a longer struct.
    try (Struct port = Struct.allocate(2 * Abi.PORT_ATTR);
        Struct key = Struct.allocate(Short.BYTES)) {
      verbs.check(verbs.queryPort.call(context, number, port.address()), "ibv_query_port");
      if (port.get(Abi.PORT_STATE) != Abi.PORT_ACTIVE) {
        throw new IOException("the port is " + verbs.portState(port.count(Abi.PORT_STATE)));
      }
      boolean ethernet = port.get(Abi.LINK_LAYER) == Abi.ETHERNET;
      Gid.Entry gid =
          chooseGid(
              number, port.count(Abi.GID_TBL_LEN), ethernet || pinnedGid >= 0 ? pinnedGid : 0);
      ByteBuffer networkOrder = key.bytes().duplicate();
      return new PortState(
          address(port, position, gid.gid(), readsServed),
          gid.index(),
          PartitionKeys.index(
              port.count(Abi.PKEY_TBL_LEN),
              index ->
                  (int) verbs.queryPkey.call(context, number, index, key.address()) == 0
                      ? Short.toUnsignedInt(networkOrder.getShort(0))
                      : 0,
              ethernet ? PartitionKeys.ANY : partition),
          ethernet || (port.get(Abi.PORT_FLAGS) & Abi.GRH_REQUIRED) != 0);
    }
  }

  /** Builds the address that peers receive for a port with these attributes. */
  static PortAddress address(Struct port, int position, Gid gid, int reads) throws IOException {
    int longest = port.count(Abi.MAX_MSG_SZ);
    try {
      return new PortAddress(
          position,
          port.get(Abi.LINK_LAYER) == Abi.ETHERNET,
          port.count(Abi.LID),
          gid,
          port.count(Abi.ACTIVE_MTU),
          longest == 0 ? DEFAULT_MAX_MESSAGE : longest,
          megabits(port.count(Abi.ACTIVE_WIDTH), port.count(Abi.ACTIVE_SPEED)),
          reads);
    } catch (IllegalArgumentException e) {
      throw new IOException("the device reports " + e.getMessage(), e);
    }
  }

  /**
   * Returns the link rate in Mb/s. Width and speed are one-hot codes. An unknown speed code is
   * assumed to be newer than the known ones, and counts as 100 Gb/s.
   */
  static int megabits(int width, int speed) {
    int lanes = Map.of(2, 4, 4, 8, 8, 12, 16, 2).getOrDefault(width, 1);
    return lanes
        * Map.of(1, 2_500, 2, 5_000, 4, 10_000, 8, 10_000, 16, 14_000, 32, 25_000, 64, 50_000)
            .getOrDefault(speed, 100_000);
  }

  private Gid.Entry chooseGid(int port, int tableLength, int pinned) throws IOException {
    List<Gid.Entry> table = new ArrayList<>();
    try (Struct raw = Struct.allocate(Abi.GID)) {
      ByteBuffer bytes = raw.bytes().duplicate();
      // A queue pair names its GID in one byte.
      for (int index = 0; index < Math.min(tableLength, 256); index++) {
        if ((pinned < 0 || index == pinned)
            && (int) verbs.queryGid.call(context, port, index, raw.address()) == 0) {
          Gid gid = new Gid(bytes.getLong(0), bytes.getLong(Long.BYTES));
          table.add(new Gid.Entry(index, gid, !gid.isEmpty() && isRoceV2(port, index)));
        }
      }
    }
    return Gid.best(table)
        .orElseThrow(
            () ->
                new IOException(
                    pinned < 0
                        ? "the port has no GID: give it an IP address"
                        : "the port has no GID at index " + pinned));
  }

  /** Reads the GID's type from sysfs, because older libraries have no call that returns it. */
  private boolean isRoceV2(int port, int index) {
    try {
      return Files.readString(
              Path.of("/sys/class/infiniband", name, "ports/" + port + "/gid_attrs/types/" + index))
          .contains("v2");
    } catch (IOException hasNoType) {
      return false;
    }
  }

  @Override
  public void close() {
    verbs.closeDevice.call(context);
  }
}
