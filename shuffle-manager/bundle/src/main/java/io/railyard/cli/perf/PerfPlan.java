package io.railyard.cli.perf;

import io.railyard.spark.conf.SparkValues;
import io.railyard.transport.Endpoint;
import io.railyard.transport.TransportException;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs a {@code perf} client over each requested lane, memory type, connection count and size. */
public final class PerfPlan {
  /** Every lane that reaches another process. */
  public static final List<String> LANES =
      TransportParameters.laneNames().stream().filter(lane -> !lane.equals("self")).toList();

  /**
   * The size of the reads that warm up both JVMs, without which the first lane would look slowest.
   */
  public static final int WARM_UP_SIZE = 16 << 10;

  private static final Set<String> NETWORK_LANES = Set.of("verbs", "tcp");

  private final List<String> lanes;
  private final List<PerfServer.Memory> memories;
  private final List<Integer> connections;
  private final List<Integer> sizes;
  private final Duration time;

  /** An empty {@code memories} means host memory, plus GPU memory if this side has a GPU. */
  PerfPlan(
      List<String> lanes,
      List<PerfServer.Memory> memories,
      List<Integer> connections,
      List<Integer> sizes,
      Duration time) {
    this.lanes = lanes;
    this.memories = memories;
    this.connections = connections;
    this.sizes = sizes;
    this.time = time;
  }

  /**
   * Adapts settings for either side: no memory goes to the store, and the GPU defaults to device 0.
   */
  public static Settings adapt(Settings settings) {
    return with(settings, Parameters.STORE_PERCENT, "0")
        .withDefault(TransportParameters.GPU_DEVICE, "0");
  }

  /** Adds tcp to a server's lanes, because a client needs it to learn why another lane failed. */
  public static Settings withTcp(Settings settings) {
    return Parameters.withLanes(
        settings,
        LANES.stream()
            .filter(lane -> lane.equals("tcp") || Parameters.allows(settings, lane))
            .toList(),
        "perf");
  }

  public static Settings with(Settings settings, Parameter<?> parameter, String value) {
    return settings.with(parameter, value, "perf");
  }

  PerfResults run(Settings settings, Ticket ticket, Consumer<PerfResults.Row> progress)
      throws IOException {
    PerfResults results =
        new PerfResults(
            preferredLane(settings, ticket),
            new ArrayList<>(),
            new LinkedHashMap<>(),
            new ArrayList<>());
    for (String lane : lanes) {
      String why =
          Parameters.allows(settings, lane)
              ? whyUnusable(settings, ticket, lane)
              : "not allowed by " + SparkValues.PREFIX + "lanes";
      if (why != null) {
        results.passedOver().put(lane, why);
      }
    }
    List<String> usableLanes =
        lanes.stream().filter(lane -> !results.passedOver().containsKey(lane)).toList();
    new PerfPlan(lanes, memories, List.of(2), List.of(WARM_UP_SIZE), time.multipliedBy(3))
        .measure(settings, ticket, usableLanes, row -> {}, gap -> {});
    measure(
        settings, ticket, usableLanes, progress.andThen(results.rows()::add), results.gaps()::add);
    return results;
  }

  private void measure(
      Settings settings,
      Ticket ticket,
      List<String> usableLanes,
      Consumer<PerfResults.Row> rows,
      Consumer<PerfResults.Gap> gaps) {
    for (String lane : usableLanes) {
      for (PerfServer.Memory memory : memories.isEmpty() ? defaultMemories(settings) : memories) {
        try {
          measureLane(with(settings, Parameters.LANES, lane), ticket, lane, memory, rows);
        } catch (IOException | CompletionException e) {
          gaps.accept(new PerfResults.Gap(lane, memory.toString(), Futures.describe(e)));
        }
      }
    }
  }

  /**
   * Returns the lane that a shuffle would use, or null if none works. Throws if the server cannot
   * be reached at all.
   */
  private static @Nullable String preferredLane(Settings settings, Ticket ticket)
      throws IOException {
    try (PerfClient client = new PerfClient(settings, ticket)) {
      return client.route().lane();
    } catch (CompletionException e) {
      if (e.getCause() instanceof TransportException known
          && known.reason() == TransportException.Reason.NO_LANE) {
        return null;
      }
      throw e;
    }
  }

  /**
   * Returns why a lane does not reach the server, or null if it does. Only that lane and tcp are
   * allowed, so that the reason mentions no other lane.
   */
  public static @Nullable String whyUnusable(Settings settings, Ticket ticket, String lane)
      throws IOException {
    try (PerfClient client =
        new PerfClient(Parameters.withLanes(settings, List.of(lane, "tcp"), "perf"), ticket)) {
      Endpoint.Route route = client.route();
      return route.lane().equals(lane)
          ? null
          : route.passedOver().getOrDefault(lane, "it failed its trial read");
    } catch (CompletionException e) {
      return Futures.describe(e);
    }
  }

  private static List<PerfServer.Memory> defaultMemories(Settings settings) {
    return hasGpu(settings)
        ? List.of(PerfServer.Memory.HOST, PerfServer.Memory.GPU)
        : List.of(PerfServer.Memory.HOST);
  }

  public static boolean hasGpu(Settings settings) {
    try {
      TransportParameters.checkGpu(settings);
      return true;
    } catch (IOException reportedUnderCudaIpc) {
      return false;
    }
  }

  private void measureLane(
      Settings settings,
      Ticket ticket,
      String lane,
      PerfServer.Memory memory,
      Consumer<PerfResults.Row> rows)
      throws IOException {
    for (int count : NETWORK_LANES.contains(lane) ? connections : List.of(0)) {
      try (PerfClient client =
          new PerfClient(
              count == 0 ? settings : with(settings, Parameters.CONNECTIONS, "" + count), ticket)) {
        for (int size : sizes) {
          PerfClient.Figures figures =
              client.measure(new PerfClient.Read(lane, memory, memory), size, size, time);
          rows.accept(
              new PerfResults.Row(
                  lane,
                  memory.toString(),
                  count,
                  size,
                  figures.medianMicros(),
                  figures.p99Micros(),
                  figures.megabytesPerSecond()));
        }
      }
    }
  }
}
