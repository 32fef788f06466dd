package io.railyard.transport.lane.verbs;

import io.railyard.transport.lane.RemedyException;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What this host offers the verbs lane, looked at once for each worker. */
public final class VerbsHost {
  private static final Logger LOG = LoggerFactory.getLogger(VerbsHost.class);

  final Ibverbs verbs;
  final int gidIndex;
  final int serviceLevel;
  final int trafficClass;

  /** The usable ports of each device that has any, by device name. */
  final Map<String, List<Integer>> ports = new TreeMap<>();

  private final long pinnable;

  /**
   * Finds the usable ports, and how much of {@code wanted} can be pinned.
   *
   * @throws IOException saying why the lane is off
   */
  public VerbsHost(Settings settings, long wanted) throws IOException {
    verbs = new Ibverbs();
    gidIndex = settings.get(VerbsParameters.GID_INDEX);
    serviceLevel = settings.get(VerbsParameters.SERVICE_LEVEL);
    trafficClass = settings.get(VerbsParameters.TRAFFIC_CLASS);
    List<String> named = settings.get(VerbsParameters.DEVICES);
    List<String> problems = findPorts(named);
    if (ports.isEmpty()) {
      throw problems.isEmpty()
          ? new IOException("the host has no RDMA device")
          : new RemedyException("no RDMA port is usable: " + String.join("; ", problems));
    }
    if (!named.isEmpty() && !problems.isEmpty()) {
      LOG.warn(
          "Part of {} is not usable: {}",
          settings.key(VerbsParameters.DEVICES),
          String.join("; ", problems));
    }
    long limit = Memlock.limit();
    pinnable = Math.min(wanted, Memlock.pinnable(limit, ports.size()));
    if (pinnable < wanted) {
      LOG.warn(
          "Railyard uses {} MiB of memory in place of {} MiB, because {}; {}",
          pinnable >> 20,
          wanted >> 20,
          Memlock.describe(limit),
          Memlock.REMEDY);
    }
  }

  public long pinnable() {
    return pinnable;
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
      var unused = adapter.port(port, 0, gidIndex);
      ports.computeIfAbsent(adapter.name, name -> new ArrayList<>()).add(port);
    } catch (IOException e) {
      problems.add(adapter.name + ":" + port + ": " + e.getMessage());
    }
  }
}
