package io.railyard.transport.lane.verbs;

import static java.util.Objects.requireNonNull;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One region, registered with every device of the lane that is not lost.
 *
 * <pre>
 * key   atomic device:1 (-1 for none), then one remote key:4 for each device (-1 if lost)
 * </pre>
 */
record RegionRegistrations(List<Optional<Device.Pin>> byDevice, int atomicDevice)
    implements MemoryDomain.Registration {
  /**
   * The key that stands for a lost device. It is not 0, because some devices use 0 as the remote
   * key of memory that peers may not access.
   */
  static final int LOST = -1;

  /**
   * Registers the region with every device that is not lost. If one device refuses, undoes the
   * other registrations and throws. Returns null if all devices are lost.
   */
  static @Nullable RegionRegistrations of(Region region, List<Device> devices) throws IOException {
    // The atomics of two devices are not atomic with respect to each other, so only one device gets
    // atomic access.
    int atomicDevice =
        region.access() == Region.Access.WRITE_WITH_DEVICE_ATOMICS
            ? devices.stream()
                .filter(device -> device.adapter.hasAtomics && !device.isLost())
                .mapToInt(device -> device.position)
                .findFirst()
                .orElse(-1)
            : -1;
    boolean writable =
        region.backing() instanceof Backing.Host host
            ? !host.bytes().isReadOnly()
            : region.backing().type().onGpu();
    int access =
        (writable ? Abi.LOCAL_WRITE : 0)
            | (region.access().peersRead() ? Abi.REMOTE_READ : 0)
            | (region.access().peersWrite() ? Abi.REMOTE_WRITE : 0);
    RegionRegistrations pins = new RegionRegistrations(new ArrayList<>(), atomicDevice);
    try {
      for (Device device : devices) {
        int atomics = device.position == atomicDevice ? Abi.REMOTE_ATOMIC : 0;
        pins.byDevice.add(
            Optional.ofNullable(
                device.pin(
                    region.address(),
                    region.backing().length(),
                    access | atomics,
                    mayReorder(region.access()))));
      }
      return pins.byDevice.stream().anyMatch(Optional::isPresent) ? pins : null;
    } catch (IOException e) {
      pins.close();
      throw e;
    }
  }

  /**
   * Whether a region may use relaxed ordering. Shuffle data may, because it is used only after the
   * completion. Windows and lease words need strict order.
   */
  static boolean mayReorder(Region.Access access) {
    return !access.peersWrite() && access != Region.Access.READ_IN_ORDER;
  }

  @Override
  public byte[] key() {
    ByteBuffer key =
        ByteBuffer.allocate(1 + Integer.BYTES * byDevice.size()).put((byte) atomicDevice);
    byDevice.forEach(pin -> key.putInt(pin.map(Device.Pin::remoteKey).orElse(LOST)));
    return key.array();
  }

  /** Whether a peer's region has keys for at least {@code devices} devices. */
  static boolean covers(RemoteRegion region, int devices) {
    int bit = LaneId.VERBS.bit();
    return region.key().has(bit)
        && region.key().key(bit).remaining() >= 1 + Integer.BYTES * devices;
  }

  static int remoteKey(RemoteRegion region, int device) {
    return region.key().key(LaneId.VERBS.bit()).getInt(1 + Integer.BYTES * device);
  }

  static int atomicDevice(RemoteRegion region) {
    return region.key().key(LaneId.VERBS.bit()).get(0);
  }

  static int localKey(Region region, Device device) {
    RegionRegistrations pins =
        (RegionRegistrations) requireNonNull(region.registration(LaneId.VERBS.bit()));
    return pins.byDevice.get(device.position).map(Device.Pin::localKey).orElse(LOST);
  }

  @Override
  public void close() {
    byDevice.forEach(pin -> pin.ifPresent(Device.Pin::close));
  }
}
