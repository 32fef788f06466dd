package io.railyard.transport.lane.ipc;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.GpuDriver;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.LogOnce;
import io.railyard.transport.util.SharedCache;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reaches GPU slabs of processes on this host. Generation words, and any part of a payload that is
 * in host memory, are read through the host lane that the constructor is given.
 *
 * <p>The key of a GPU slab is the driver's handle for it. The address is one byte for the GPU's
 * vendor, and then the host lane's address. The byte keeps a driver from ever being given another
 * vendor's handle.
 */
public final class IpcLane implements Lane {
  private static final Logger LOG = LoggerFactory.getLogger(IpcLane.class);
  private static final List<GpuDriver.Vendor> VENDORS =
      List.of(GpuDriver.Vendor.NVIDIA, GpuDriver.Vendor.AMD);

  /** A region's id is never reused, so a reused address can never hit a stale mapping. */
  private record Key(IpcLink link, long region) {}

  private final GpuDriver driver;
  private final Lane host;
  private final Executor copiers;
  private final SharedCache<Key, Long> mappings;
  private final LogOnce logged = new LogOnce();

  /** {@code host} must have this lane's id. {@code capacity} bounds the slabs that stay mapped. */
  public IpcLane(GpuDriver driver, Lane host, Executor copiers, int capacity) {
    this.driver = driver;
    this.host = host;
    this.copiers = copiers;
    // Unmapping waits for the device, which an event loop must not do.
    mappings =
        new SharedCache<>(
            capacity,
            address ->
                Futures.when(
                    Futures.on(
                        copiers,
                        () -> {
                          driver.detach(address);
                          return address;
                        }),
                    done -> {},
                    shutDown -> driver.detach(address)));
  }

  @Override
  public LaneId id() {
    return LaneId.CUDA_IPC;
  }

  @Override
  public byte[] address() {
    byte[] hosts = host.address();
    return ByteBuffer.allocate(1 + hosts.length)
        .put((byte) VENDORS.indexOf(driver.vendor()))
        .put(hosts)
        .array();
  }

  @Override
  public MemoryDomain.@Nullable Registration register(Region region) {
    if (!(region.backing() instanceof Backing.Device device)) {
      return region.backing() instanceof Backing.Host ? host.register(region) : null;
    }
    try {
      byte[] handle = device.exportable() ? driver.export(device.address()) : null;
      return handle == null ? null : () -> handle;
    } catch (IOException e) {
      if (logged.first("export")) {
        LOG.warn("GPU memory cannot be exported, so it is staged: {}", e.getMessage());
      }
      return null;
    }
  }

  @Override
  public Link link(Peer peer, byte[] address) throws IOException {
    if (address.length == 0 || Byte.toUnsignedInt(address[0]) >= VENDORS.size()) {
      throw new IOException("the peer's address names no known vendor of GPUs");
    }
    Link link = host.link(peer, Arrays.copyOfRange(address, 1, address.length));
    GpuDriver.Vendor theirs = VENDORS.get(address[0]);
    if (theirs == driver.vendor()) {
      return new IpcLink(link);
    }
    link.close();
    String why = "the peer's GPU is %s's, and this one is %s's".formatted(theirs, driver.vendor());
    if (logged.first("vendor")) {
      LOG.warn("The GPU memory of {} cannot be mapped, so it is staged: {}", peer.name(), why);
    }
    throw new IOException(why);
  }

  @Override
  public int attachments() {
    return mappings.size() + host.attachments();
  }

  @Override
  public void close() {
    mappings.close();
    host.close();
  }

  private final class IpcLink implements Link, Rail {
    private final Link hostLink;
    private final Rail hostRail;
    private volatile boolean closed;

    IpcLink(Link hostLink) {
      this.hostLink = hostLink;
      this.hostRail = hostLink.rails(false).join().get(0);
    }

    @Override
    public CompletableFuture<List<Rail>> rails(boolean bulk) {
      return completedFuture(List.of(this));
    }

    @Override
    public boolean reaches(RemoteRegion region) {
      return region.key().has(bit());
    }

    @Override
    public boolean carries(Copy copy) {
      return reaches(copy.remote())
          && (copy.remote().key().type().onGpu() || accepts(copy.local()));
    }

    @Override
    public String name() {
      return "0";
    }

    @Override
    public CompletableFuture<?> read(long lease, List<Copy> copies, Deadline deadline) {
      Map<Boolean, List<Copy>> onGpu =
          copies.stream()
              .collect(Collectors.partitioningBy(copy -> copy.remote().key().type().onGpu()));
      List<Copy> mapped = requireNonNull(onGpu.get(true));
      return Futures.all(
          List.of(
              mapped.isEmpty() ? completedFuture(mapped) : Futures.on(copiers, () -> copy(mapped)),
              hostRail.read(lease, requireNonNull(onGpu.get(false)), deadline)));
    }

    private List<Copy> copy(List<Copy> copies) throws IOException {
      Map<Long, SharedCache.Use<Long>> held = new HashMap<>();
      try {
        List<GpuDriver.Move> moves = new ArrayList<>(copies.size());
        for (Copy copy : copies) {
          SharedCache.Use<Long> slab = held.get(copy.remote().id());
          if (slab == null) {
            slab = mappings.acquire(new Key(this, copy.remote().id()), () -> attach(copy.remote()));
            held.put(copy.remote().id(), slab);
          }
          moves.add(
              new GpuDriver.Move(
                  copy.local().address() + copy.localOffset(),
                  slab.value() + copy.remoteOffset(),
                  copy.length()));
        }
        driver.copy(moves);
        return copies;
      } finally {
        held.values().forEach(SharedCache.Use::close);
      }
    }

    /**
     * Maps a peer's slab and checks its length, because a copy past the end of a mapping could
     * break the GPU context for the whole process.
     */
    private long attach(RemoteRegion region) throws IOException {
      if (closed) {
        throw new IOException("the link is closed");
      }
      ByteBuffer key = region.key().key(bit());
      byte[] handle = new byte[key.remaining()];
      key.get(handle);
      long address = driver.attach(handle);
      GpuDriver.Allocation found = driver.find(address);
      if (found == null || found.address() + found.length() - address < region.length()) {
        driver.detach(address);
        throw new IOException("the peer's GPU memory is shorter than it says");
      }
      return address;
    }

    @Override
    public CompletableFuture<Long> readWord(RemoteRegion region, long offset, Deadline deadline) {
      return hostRail.readWord(region, offset, deadline);
    }

    @Override
    public CompletableFuture<?> write(Copy copy, Deadline deadline) {
      return hostRail.write(copy, deadline);
    }

    @Override
    public @Nullable CompletableFuture<Long> atomic(
        RemoteRegion region, long offset, int width, Atomic operation, Deadline deadline) {
      return hostRail.atomic(region, offset, width, operation, deadline);
    }

    @Override
    public void forget(long region) {
      mappings.invalidate(new Key(this, region));
      hostLink.forget(region);
    }

    @Override
    public void close() {
      closed = true;
      mappings.invalidateIf(key -> key.link() == this);
      hostLink.close();
    }
  }
}
