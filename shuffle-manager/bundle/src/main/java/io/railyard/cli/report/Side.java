package io.railyard.cli.report;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.railyard.cli.perf.PerfClient;
import io.railyard.cli.perf.PerfPlan;
import io.railyard.cli.perf.PerfServer;
import io.railyard.cli.perf.Ticket;
import io.railyard.transport.Usage;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Makes this host's reads from the other. Each has a worker of its own, so that its counters are
 * its own too, and a thread of its own, which is given up if a driver never returns.
 */
final class Side {
  static final Executor THREADS =
      Executors.newCachedThreadPool(Threads.daemons("railyard-report-"));
  static final String STAGED = "staged";
  static final int LATENCY_SIZE = 4 << 10;

  private final Settings settings;
  private final Ticket other;
  private final Redactor redactor;
  private final Set<String> warmLanes = ConcurrentHashMap.newKeySet();

  Side(Settings settings, Ticket other, Redactor redactor) {
    this.settings = settings;
    this.other = other;
    this.redactor = redactor;
  }

  /** The longest that a step may take, if each of its figures takes that time. */
  private Duration limit(long millis) {
    return settings
        .get(Parameters.TIMEOUT)
        .plus(settings.get(Parameters.CONNECT_TIMEOUT))
        .multipliedBy(2)
        .plusMillis(12 * millis);
  }

  /** Never fails. */
  CompletableFuture<Reader.Outcome> reach(Reader.Path path) {
    return step(0, () -> outcome(PerfPlan.obstacle(settings(path), other, path.lane()), null));
  }

  /** Never fails. */
  CompletableFuture<Reader.Outcome> check(Reader.Check check) {
    return step(check.millis(), () -> read(check));
  }

  private CompletableFuture<Reader.Outcome> step(long millis, Callable<Reader.Outcome> work) {
    Duration limit = limit(millis);
    return Futures.on(THREADS, work)
        .orTimeout(limit.toMillis(), MILLISECONDS)
        .exceptionally(
            error ->
                outcome(
                    error instanceof TimeoutException
                        ? "it did not end within " + limit.toSeconds() + " s"
                        : Futures.describe(error),
                    null));
  }

  private Reader.Outcome outcome(@Nullable String failure, Row.@Nullable Measured measured) {
    return new Reader.Outcome(failure == null ? null : redactor.clean(failure), measured);
  }

  private Settings settings(Reader.Path path) {
    Settings forced = PerfPlan.with(settings, Parameters.LANES, path.lane());
    if (path.ports().isEmpty()) {
      return forced;
    }
    int connections = Math.max(path.ports().size(), settings.get(Parameters.CONNECTIONS));
    return PerfPlan.with(
        PerfPlan.with(forced, Setup.DEVICES, String.join(",", path.ports())),
        Parameters.CONNECTIONS,
        "" + connections);
  }

  private Reader.Outcome read(Reader.Check check) throws IOException {
    Reader.Path path = check.path();
    String lane = path.lane();
    PerfClient.Read what = new PerfClient.Read(lane, check.source(), check.target());
    Duration time = Duration.ofMillis(check.millis());
    try (PerfClient client = new PerfClient(settings(path), other)) {
      int size = Math.min(check.maxReadBytes(), client.scope().arena().maxAllocation());
      long stagedBefore = client.stagedByServer();

      // Rails open in the background, and each must carry bytes that are compared.
      Deadline opening = Deadline.after(settings.get(Parameters.CONNECT_TIMEOUT));
      Deadline enough = Deadline.after(time);
      long verified = 0;
      do {
        verified += client.verify(what, size);
      } while (!enough.passed() || (!idle(path, client).isEmpty() && !opening.passed()));
      List<String> idle = idle(path, client);

      if (warmLanes.add(lane)) {
        int small = PerfPlan.WARM_UP_SIZE;
        var unused = client.measure(what, small, small, time.multipliedBy(2));
      }
      PerfClient.Figures figures = client.measure(what, size, LATENCY_SIZE, time);
      Usage usage = client.scope().usage();
      boolean usesGpu =
          (check.source().onGpu() || check.target().onGpu()) && PerfPlan.hasGpu(settings);
      return outcome(
          fault(client, idle),
          new Row.Measured(
              check.source() == PerfServer.Memory.FILE
                  ? String.join("+", new TreeSet<>(client.fileWays()))
                  : way(lane, check.source(), client.stagedByServer() - stagedBefore),
              way(lane, check.target(), usage.stagedBytes()),
              usage.bytes(lane),
              verified,
              size,
              figures.megabytesPerSecond(),
              figures.medianMicros(),
              figures.p99Micros(),
              usesGpu ? client.measureLocalCopy(what, size, time) : null));
    }
  }

  private static List<String> idle(Reader.Path path, PerfClient client) {
    Set<String> used = client.scope().usage().bytes(path.lane()).keySet();
    return path.ports().stream().filter(port -> !used.contains(port)).toList();
  }

  /** What the transport got round, and a job would only feel as slowness. */
  private static @Nullable String fault(PerfClient client, List<String> idle) {
    return client.scope().failovers().stream()
        .map(reason -> reason.what() + ": " + reason.why())
        .findFirst()
        .orElse(idle.isEmpty() ? null : String.join(", ", idle) + " carried nothing");
  }

  private String way(String lane, PerfServer.Memory memory, long stagedBytes) {
    if (!memory.onGpu()) {
      return "";
    }
    // The copy that an owner encrypts is not counted as staged.
    boolean staged = stagedBytes > 0 || settings.get(Parameters.ENCRYPT);
    return staged ? STAGED : lane.equals("verbs") ? "GPUDirect" : "direct";
  }
}
