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
 * Reads from the other host, verifies the bytes and measures the rate. Each check gets a new
 * worker, so that the counters cover only that check. It also gets its own thread, which is
 * abandoned if a driver call never returns.
 */
final class ReadChecker {
  static final Executor THREADS =
      Executors.newCachedThreadPool(Threads.daemons("railyard-report-"));
  static final String STAGED = "staged";
  static final int LATENCY_SIZE = 4 << 10;

  private final Settings settings;
  private final Ticket other;
  private final Redactor redactor;
  private final Set<String> warmLanes = ConcurrentHashMap.newKeySet();

  ReadChecker(Settings settings, Ticket other, Redactor redactor) {
    this.settings = settings;
    this.other = other;
    this.redactor = redactor;
  }

  /** The timeout of a step that spends {@code millis} on each measurement. */
  private Duration stepTimeout(long millis) {
    return settings
        .get(Parameters.TIMEOUT)
        .plus(settings.get(Parameters.CONNECT_TIMEOUT))
        .multipliedBy(2)
        .plusMillis(12 * millis);
  }

  /** The future never fails: an error is returned in the outcome. */
  CompletableFuture<HostReader.Outcome> probe(HostReader.Path path) {
    return step(0, () -> outcome(PerfPlan.whyUnusable(settings(path), other, path.lane()), null));
  }

  /** The future never fails: an error is returned in the outcome. */
  CompletableFuture<HostReader.Outcome> check(HostReader.Check check) {
    return step(check.millis(), () -> read(check));
  }

  private CompletableFuture<HostReader.Outcome> step(
      long millis, Callable<HostReader.Outcome> work) {
    Duration stepTimeout = stepTimeout(millis);
    return Futures.on(THREADS, work)
        .orTimeout(stepTimeout.toMillis(), MILLISECONDS)
        .exceptionally(
            error ->
                outcome(
                    error instanceof TimeoutException
                        ? "it did not end within " + stepTimeout.toSeconds() + " s"
                        : Futures.describe(error),
                    null));
  }

  private HostReader.Outcome outcome(@Nullable String failure, Row.@Nullable Measured measured) {
    return new HostReader.Outcome(failure == null ? null : redactor.clean(failure), measured);
  }

  private Settings settings(HostReader.Path path) {
    Settings forced = PerfPlan.with(settings, Parameters.LANES, path.lane());
    if (path.ports().isEmpty()) {
      return forced;
    }
    int connections = Math.max(path.ports().size(), settings.get(Parameters.CONNECTIONS));
    return PerfPlan.with(
        PerfPlan.with(forced, ReportConf.DEVICES, String.join(",", path.ports())),
        Parameters.CONNECTIONS,
        "" + connections);
  }

  private HostReader.Outcome read(HostReader.Check check) throws IOException {
    HostReader.Path path = check.path();
    String lane = path.lane();
    PerfClient.Read what = new PerfClient.Read(lane, check.source(), check.target());
    Duration time = Duration.ofMillis(check.millis());
    try (PerfClient client = new PerfClient(settings(path), other)) {
      int size = Math.min(check.maxReadBytes(), client.scope().arena().maxAllocation());
      long stagedBefore = client.stagedByServer();

      // Rails open in the background, so keep verifying until every port has carried bytes.
      Deadline connectDeadline = Deadline.after(settings.get(Parameters.CONNECT_TIMEOUT));
      Deadline verifyDeadline = Deadline.after(time);
      long verified = 0;
      do {
        verified += client.verify(what, size);
      } while (!verifyDeadline.passed()
          || (!idlePorts(path, client).isEmpty() && !connectDeadline.passed()));
      List<String> idle = idlePorts(path, client);

      if (warmLanes.add(lane)) {
        int small = PerfPlan.WARM_UP_SIZE;
        var unused = client.measure(what, small, small, time.multipliedBy(2));
      }
      PerfClient.Figures figures = client.measure(what, size, LATENCY_SIZE, time);
      Usage usage = client.scope().usage();
      boolean usesGpu =
          (check.source().onGpu() || check.target().onGpu()) && PerfPlan.hasGpu(settings);
      return outcome(
          hiddenFailure(client, idle),
          new Row.Measured(
              check.source() == PerfServer.Memory.FILE
                  ? String.join("+", new TreeSet<>(client.fileModes()))
                  : transferMode(lane, check.source(), client.stagedByServer() - stagedBefore),
              transferMode(lane, check.target(), usage.stagedBytes()),
              usage.bytes(lane),
              verified,
              size,
              figures.megabytesPerSecond(),
              figures.medianMicros(),
              figures.p99Micros(),
              usesGpu ? client.measureLocalCopy(what, size, time) : null));
    }
  }

  private static List<String> idlePorts(HostReader.Path path, PerfClient client) {
    Set<String> used = client.scope().usage().bytes(path.lane()).keySet();
    return path.ports().stream().filter(port -> !used.contains(port)).toList();
  }

  /**
   * Returns a failover or an idle port, which a job would notice only as slowness, or else null.
   */
  private static @Nullable String hiddenFailure(PerfClient client, List<String> idle) {
    return client.scope().failovers().stream()
        .map(reason -> reason.what() + ": " + reason.why())
        .findFirst()
        .orElse(idle.isEmpty() ? null : String.join(", ", idle) + " carried nothing");
  }

  private String transferMode(String lane, PerfServer.Memory memory, long stagedBytes) {
    if (!memory.onGpu()) {
      return "";
    }
    // The copy that an owner encrypts is not counted as staged.
    boolean staged = stagedBytes > 0 || settings.get(Parameters.ENCRYPT);
    return staged ? STAGED : lane.equals("verbs") ? "GPUDirect" : "direct";
  }
}
