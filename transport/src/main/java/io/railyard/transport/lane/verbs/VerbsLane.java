package io.railyard.transport.lane.verbs;

import static java.util.Objects.requireNonNull;

import io.railyard.transport.lane.AtomicWords;
import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.LaneSetupException;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.Region;
import io.railyard.transport.util.LogOnce;
import io.railyard.transport.wire.Network;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reaches peers on an InfiniBand or RoCE network. Its address is the list of its ports. */
public final class VerbsLane implements Lane {
  private static final Logger LOG = LoggerFactory.getLogger(VerbsLane.class);

  /**
   * The resources and settings that all of the lane's links share.
   *
   * @param attemptTimeout how long one queue pair may take to connect and pass its trial read
   * @param backoff how long a failed path is skipped after its first failure, while other paths
   *     work
   */
  public record Options(
      Network timers,
      Executor slowCalls,
      int connections,
      Duration attemptTimeout,
      Duration backoff,
      Duration timeout) {}

  private final Options options;
  private final List<Device> devices = new ArrayList<>();
  private final List<Port> ports = new ArrayList<>();
  private final List<PortAddress> addresses = new ArrayList<>();
  private final Map<Integer, LoopbackAtomics> loopbackAtomics = new HashMap<>();
  private final CompletionPoller poller;
  private final AtomicInteger nextRotation =
      new AtomicInteger(ThreadLocalRandom.current().nextInt(1 << 16));
  private final LogOnce logged = new LogOnce();

  public VerbsLane(VerbsHost host, Options options) throws IOException {
    this.options = options;
    List<String> problems = new ArrayList<>();
    for (Adapter adapter : Adapter.openAll(host.verbs, host.ports::containsKey, problems)) {
      try {
        add(new Device(adapter, devices.size(), host, options.slowCalls()), host, problems);
      } catch (IOException e) {
        problems.add(e.getMessage());
      }
    }
    try {
      if (ports.isEmpty()) {
        throw new LaneSetupException("no RDMA port is usable: " + String.join("; ", problems));
      }
      poller = new CompletionPoller(devices);
    } catch (IOException e) {
      devices.forEach(device -> device.holders.release());
      throw e;
    }
    problems.forEach(problem -> LOG.warn("The verbs lane does without {}", problem));
    LOG.info("The verbs lane uses {}", ports);
  }

  private void add(Device device, VerbsHost host, List<String> problems) {
    devices.add(device);
    for (int number : requireNonNull(host.ports.get(device.adapter.name))) {
      Port port = new Port(device, number, host);
      try {
        addresses.add(port.state().address());
        ports.add(port);
        loopbackAtomics.putIfAbsent(device.position, new LoopbackAtomics(port, options));
      } catch (IOException e) {
        problems.add(e.getMessage());
      }
    }
  }

  @Override
  public LaneId id() {
    return LaneId.VERBS;
  }

  @Override
  public byte[] address() {
    return PortAddress.encodeAll(addresses);
  }

  @Override
  public MemoryDomain.@Nullable Registration register(Region region) {
    if (region.backing() instanceof Backing.Disk
        || region.backing().length() == 0
        || (region.backing() instanceof Backing.Device gpu && !gpu.direct())) {
      return null;
    }
    try {
      return RegionRegistrations.of(region, devices);
    } catch (IOException e) {
      // Devices often refuse a mapped file, and the caller then copies the bytes instead, so that
      // case is not logged here.
      if (region.backing() instanceof Backing.Host && logged.first("register")) {
        LOG.warn(
            "Some memory cannot be pinned, so other lanes carry it: {}. If the memlock limit is"
                + " why, {}",
            e.getMessage(),
            Memlock.REMEDY);
      } else if (region.backing() instanceof Backing.Device && logged.first("gpu")) {
        LOG.warn("GPUDirect refuses some GPU memory, so it is staged: {}", e.getMessage());
      }
      return null;
    }
  }

  @Override
  public @Nullable AtomicWords words(Region region) {
    LoopbackAtomics loopback =
        region.registration(bit()) instanceof RegionRegistrations pins
            ? loopbackAtomics.get(pins.atomicDevice())
            : null;
    return loopback == null
        ? null
        : (offset, width, operation) -> loopback.apply(region.remote(), offset, width, operation);
  }

  @Override
  public Link link(Peer peer, byte[] address) throws IOException {
    return new VerbsLink(
        this, peer, PortAddress.decodeAll(address), nextRotation.getAndIncrement() & 0xffff);
  }

  @Override
  public void close() {
    loopbackAtomics.values().forEach(LoopbackAtomics::close);
    poller.close();
  }

  Options options() {
    return options;
  }

  List<Port> ports() {
    return ports;
  }

  List<PortAddress> addresses() {
    return addresses;
  }
}
