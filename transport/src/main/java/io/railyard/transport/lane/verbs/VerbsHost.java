package io.railyard.transport.lane.verbs;

import io.railyard.transport.lane.LaneSetupException;
import io.railyard.transport.os.NativeFunction;
import io.railyard.transport.os.NativeLibrary;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The RDMA ports and the memlock limit of this host, probed once for each worker. */
public final class VerbsHost {
  private static final Logger LOG = LoggerFactory.getLogger(VerbsHost.class);

  /**
   * The memory that a worker wants to pin.
   *
   * @param files bytes of files to pin, out of what remains of the limit after the arena
   * @param mayShrink whether to shrink the arena to fit the limit, even though no peer may turn out
   *     to use RDMA
   * @param perScope the bytes that each scope registers outside the arena
   * @param queuePairs the maximum number of active queue pairs that the worker opens
   */
  public record Demand(long arena, long files, boolean mayShrink, int perScope, int queuePairs) {}

  final Ibverbs verbs;
  final int gidIndex;
  final int partition;
  final int serviceLevel;
  final int trafficClass;
  final Memlock memlock;

  /** Null unless data is registered with relaxed ordering. */
  final @Nullable NativeFunction relaxedRegistration;

  /** The usable ports of each device that has any, by device name. */
  final NavigableMap<String, List<Integer>> ports = new TreeMap<>();

  /**
   * Finds the usable ports, and how much can be pinned.
   *
   * @throws IOException saying why the lane is off
   */
  public VerbsHost(Settings settings, Demand demand) throws IOException {
    verbs = new Ibverbs();
    gidIndex = settings.get(VerbsParameters.GID_INDEX);
    partition = settings.get(VerbsParameters.PKEY);
    serviceLevel = settings.get(VerbsParameters.SERVICE_LEVEL);
    trafficClass = settings.get(VerbsParameters.TRAFFIC_CLASS);
    List<String> named = settings.get(VerbsParameters.DEVICES);
    List<String> problems = findPorts(named);
    if (ports.isEmpty()) {
      throw problems.isEmpty()
          ? new IOException("the host has no RDMA device")
          : new LaneSetupException("no RDMA port is usable: " + String.join("; ", problems));
    }
    if (!named.isEmpty() && !problems.isEmpty()) {
      LOG.warn(
          "Part of {} is not usable: {}",
          settings.key(VerbsParameters.DEVICES),
          String.join("; ", problems));
    }
    int page = (int) NativeLibrary.open("libc.so.6").function("getpagesize").call(0);
    memlock = new Memlock(Memlock.limit(), page, ports.size(), demand);
    fitInto(demand.arena() + demand.files());
    relaxedRegistration = settings.get(VerbsParameters.RELAXED) ? relaxed(settings) : null;
  }

  private void fitInto(long wanted) {
    if (ports.size() > memlock.devices) {
      while (ports.size() > memlock.devices) {
        ports.pollLastEntry();
      }
      LOG.warn(
          "Of the RDMA devices Railyard uses only {}, because {}; {}",
          ports.keySet(),
          memlock.describe(),
          Memlock.REMEDY);
    } else if (memlock.pinnable < wanted) {
      LOG.warn(
          "Railyard uses {} MiB of memory in place of {} MiB, because {}; {}",
          memlock.pinnable >> 20,
          wanted >> 20,
          memlock.describe(),
          Memlock.REMEDY);
    }
  }

  private @Nullable NativeFunction relaxed(Settings settings) {
    try {
      return verbs.regMrIova2();
    } catch (IOException e) {
      LOG.warn("{} has no effect: {}", settings.key(VerbsParameters.RELAXED), e.getMessage());
      return null;
    }
  }

  public long pinnable() {
    return memlock.pinnable;
  }

  private List<String> findPorts(List<String> named) {
    List<String> problems = new ArrayList<>();
    Set<String> seen = new TreeSet<>();
    Set<String> unmatched = new TreeSet<>(named);
    Predicate<String> wanted =
        device -> {
          seen.add(device);
          return named.isEmpty()
              || named.stream().anyMatch(name -> name.split(":", -1)[0].equalsIgnoreCase(device));
        };
    for (Adapter adapter : Adapter.openAll(verbs, wanted, problems)) {
      try (adapter) {
        for (int port = 1; port <= adapter.ports; port++) {
          String lower = adapter.name.toLowerCase(Locale.ROOT);
          List<String> names = List.of(lower, lower + ":" + port);
          if (named.isEmpty() || !Collections.disjoint(named, names)) {
            names.forEach(unmatched::remove);
            add(adapter, port, problems);
          }
        }
      }
    }
    unmatched.forEach(
        name -> problems.add(name + " was not found; the host's devices are " + seen));
    return problems;
  }

  private void add(Adapter adapter, int port, List<String> problems) {
    try {
      var unused = adapter.port(port, 0, gidIndex, partition);
      ports.computeIfAbsent(adapter.name, name -> new ArrayList<>()).add(port);
    } catch (IOException e) {
      problems.add(adapter.name + ":" + port + ": " + e.getMessage());
    }
  }
}
