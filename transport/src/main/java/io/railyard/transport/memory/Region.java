package io.railyard.transport.memory;

import io.railyard.Internal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Memory or a file, registered with the domains of one scope. Thread-safe. */
@Internal
public final class Region {
  private static final AtomicLong IDS = new AtomicLong();

  /** What peers may do to a region. */
  public enum Access {
    /** No access. The region is only a target for this process's own reads. */
    LOCAL,
    /** No direct access, but the bytes may be sent. Peers then read an encrypted copy. */
    READ_SEALED_COPY,
    READ,
    /**
     * Read access in strict order, for words that confirm that earlier reads were valid. Devices
     * may not use relaxed ordering here.
     */
    READ_IN_ORDER,
    /** Read and write access, with atomics performed by the CPU. */
    WRITE,
    /**
     * Read and write access, with atomics performed by one RDMA device, or by the owner's CPU if no
     * device supports them.
     */
    WRITE_WITH_DEVICE_ATOMICS;

    public boolean peersRead() {
      return this == READ || this == READ_IN_ORDER || peersWrite();
    }

    public boolean peersWrite() {
      return this == WRITE || this == WRITE_WITH_DEVICE_ATOMICS;
    }
  }

  private final long id = IDS.incrementAndGet();
  private final Backing backing;
  private final Access access;
  private final Map<Integer, MemoryDomain.Registration> registrations = new HashMap<>();
  private final RemoteRegion remote;

  Region(Backing backing, Access access, List<? extends MemoryDomain> domains) {
    this.backing = backing;
    this.access = access;
    Map<Integer, byte[]> keys = new HashMap<>();
    for (MemoryDomain domain : domains) {
      MemoryDomain.Registration registration = domain.register(this);
      if (registration != null) {
        registrations.put(domain.bit(), registration);
        keys.put(domain.bit(), registration.key());
      }
    }
    remote = new RemoteRegion(id, address(), backing.length(), new RemoteKey(backing.type(), keys));
  }

  public long id() {
    return id;
  }

  public Backing backing() {
    return backing;
  }

  public Access access() {
    return access;
  }

  public long address() {
    return backing.address();
  }

  boolean isRegistered() {
    return !registrations.isEmpty();
  }

  public MemoryDomain.@Nullable Registration registration(int bit) {
    return registrations.get(bit);
  }

  /** The description that peers get. */
  public RemoteRegion remote() {
    return remote;
  }

  /** A view of host memory, valid while the caller holds a slice of the region. */
  public ByteBuffer bytes(long offset, int length) {
    if (backing instanceof Backing.Host host) {
      return host.bytes().slice(Math.toIntExact(offset), length);
    }
    throw new IllegalStateException("a " + backing.type() + " region has no view in host memory");
  }

  /** Fills what remains of {@code target}, from disk if the region is a file. */
  public void copyTo(long offset, ByteBuffer target) throws IOException {
    if (backing instanceof Backing.Disk disk) {
      disk.file().read(offset, target);
    } else if (backing instanceof Backing.Device device) {
      device.gpu().transfer(address() + offset, target, false);
    } else {
      target.put(bytes(offset, target.remaining()));
    }
  }

  /** Copies the remaining bytes of {@code source} into this region. */
  void copyFrom(long offset, ByteBuffer source) throws IOException {
    if (backing instanceof Backing.Device device) {
      device.gpu().transfer(address() + offset, source, true);
    } else {
      bytes(offset, source.remaining()).put(source);
    }
  }

  /** Part of a region. */
  public record Part(Region region, long offset, int length) {}

  /**
   * Copies the parts into this region, one after another. Copies that involve a GPU go to its
   * driver in one call.
   */
  public void gather(long offset, List<Part> parts) throws IOException {
    List<GpuDriver.Move> moves = new ArrayList<>();
    Gpu gpu = backing instanceof Backing.Device device ? device.gpu() : null;
    long at = offset;
    for (Part part : parts) {
      Backing source = part.region().backing();
      gpu = source instanceof Backing.Device device ? device.gpu() : gpu;
      if (!source.type().onGpu() && !backing.type().onGpu()) {
        part.region().copyTo(part.offset(), bytes(at, part.length()));
      } else if (source.type() == MemoryType.FILE) {
        throw new IOException("a file cannot be read straight into GPU memory");
      } else if (part.length() > 0) {
        moves.add(
            new GpuDriver.Move(address() + at, source.address() + part.offset(), part.length()));
      }
      at += part.length();
    }
    if (gpu != null) {
      gpu.driver().copy(moves);
    }
  }

  void free() {
    registrations.values().forEach(MemoryDomain.Registration::close);
    boolean lateAccessPossible =
        access.peersRead()
            && registrations.values().stream().anyMatch(MemoryDomain.Registration::outlivesItsKey);
    if ((lateAccessPossible || access.peersWrite())
        && backing instanceof Backing.Host host
        && host.segment() != null) {
      host.segment().retire(lateAccessPossible, lateAccessPossible && access.peersWrite());
    } else {
      backing.free();
    }
  }
}
