package io.railyard.transport.lane.ucx;

import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.Region;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.LogOnce;
import io.railyard.transport.util.RefCount;
import io.railyard.transport.wire.Network;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpConstants;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpMemMapParams;
import org.openucx.jucx.ucp.UcpMemory;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reaches any peer that the host's UCX can reach. Its address is a UCX worker address, and its keys
 * are UCX's packed remote keys.
 */
public final class UcxLane implements Lane {
  private static final Logger LOG = LoggerFactory.getLogger(UcxLane.class);

  private final Network timers;
  private final int capacity;
  private final UcpContext context;
  private final RefCount holders;
  private final byte[] address;
  private final UcxLoop loop;
  private final Set<UcxLink> links = ConcurrentHashMap.newKeySet();
  private final AtomicInteger keys = new AtomicInteger();
  private final LogOnce logged = new LogOnce();

  /** {@link UcxLibrary} instantiates this class by its name. */
  public static final class Factory implements UcxLibrary.LaneFactory {
    @Override
    public Lane open(Settings settings, Network timers, int capacity) throws IOException {
      return UcxLane.open(settings, timers, capacity);
    }
  }

  private static Lane open(Settings settings, Network timers, int capacity) throws IOException {
    String version = UcxLibrary.load(settings.get(UcxLibrary.PATH));
    boolean polls = settings.get(UcxProgress.SETTING).polls(Path.of("/sys/class/infiniband"));
    try {
      Lane lane = new UcxLane(timers, capacity, polls);
      LOG.info("The ucx lane uses UCX {}{}", version, polls ? ", and polls it" : "");
      return lane;
    } catch (UcxException | LinkageError e) {
      throw new IOException("UCX " + version + " does not start: " + e, e);
    }
  }

  private UcxLane(Network timers, int capacity, boolean polls) {
    this.timers = timers;
    this.capacity = capacity;
    // Any thread registers memory, so the context needs its lock.
    UcpParams features = new UcpParams().requestRmaFeature().setMtWorkersShared(true);
    context = new UcpContext(polls ? features : features.requestWakeupFeature());
    holders = new RefCount(context::close);
    UcpWorker worker;
    try {
      worker = context.newWorker(new UcpWorkerParams());
    } catch (UcxException e) {
      holders.release();
      throw e;
    }
    address = bytes(worker.getAddress());
    loop = new UcxLoop(worker, polls, holders::release);
    loop.start();
  }

  private static byte[] bytes(ByteBuffer direct) {
    return ByteBuffer.allocate(direct.remaining()).put(direct).array();
  }

  @Override
  public LaneId id() {
    return LaneId.UCX;
  }

  @Override
  public byte[] address() {
    return address.clone();
  }

  /**
   * Registers only shared segments, because only their addresses can stay mapped after the region
   * is freed. See {@link Mapped#outlivesItsKey}.
   */
  @Override
  public MemoryDomain.@Nullable Registration register(Region region) {
    if (!(region.backing() instanceof Backing.Host host)
        || host.segment() == null
        || !holders.tryRetain()) {
      return null;
    }
    long rights =
        UcpConstants.UCP_MEM_MAP_PROT_LOCAL_READ
            | UcpConstants.UCP_MEM_MAP_PROT_LOCAL_WRITE
            | (region.access().peersRead() ? UcpConstants.UCP_MEM_MAP_PROT_REMOTE_READ : 0)
            | (region.access().peersWrite() ? UcpConstants.UCP_MEM_MAP_PROT_REMOTE_WRITE : 0);
    try {
      return new Mapped(
          context.memoryMap(
              new UcpMemMapParams()
                  .setAddress(host.address())
                  .setLength(host.length())
                  .setProtection(rights)),
          holders);
    } catch (UcxException e) {
      holders.release();
      if (logged.first("register")) {
        LOG.warn("UCX refuses some memory, so other lanes carry it: {}", e.getMessage());
      }
      return null;
    }
  }

  /** A region's registration with UCX. */
  record Mapped(UcpMemory memory, RefCount context) implements MemoryDomain.Registration {
    @Override
    public byte[] key() {
      return bytes(memory.getRemoteKeyBuffer());
    }

    /**
     * Without RDMA, UCX serves a read by copying from the address that the peer names, and does not
     * check that the key is still valid.
     */
    @Override
    public boolean outlivesItsKey() {
      return true;
    }

    @Override
    public void close() {
      memory.deregister();
      context.release();
    }
  }

  @Override
  public Link link(Peer peer, byte[] peerAddress) {
    UcxLink link =
        new UcxLink(() -> new UcxRail(loop, timers, peerAddress, capacity, keys), links::remove);
    links.add(link);
    return link;
  }

  @Override
  public int attachments() {
    return keys.get();
  }

  @Override
  public void close() {
    links.forEach(UcxLink::close);
    loop.stop();
  }
}
