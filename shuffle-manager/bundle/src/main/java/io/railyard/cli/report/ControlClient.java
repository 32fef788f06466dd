package io.railyard.cli.report;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.cli.perf.PerfClient;
import io.railyard.cli.perf.PerfPlan;
import io.railyard.cli.perf.Ticket;
import io.railyard.transport.TransportException;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;

/**
 * Host A's half of the {@link ControlProtocol}. If host B dies or freezes, every call fails within
 * the timeout.
 */
final class ControlClient implements AutoCloseable {
  /** In effect no limit: each step has its own timeout, and pings detect a host that has gone. */
  private static final Duration STEP_TIMEOUT = Duration.ofDays(1);

  private final PerfClient client;
  private final Duration timeout;
  private final Redactor redactor;

  /** Fails when a ping goes unanswered. It never completes normally. */
  private final CompletableFuture<Boolean> peerLost = new CompletableFuture<>();

  private volatile boolean started;

  ControlClient(Settings settings, Ticket server, Redactor redactor) throws IOException {
    this.client = new PerfClient(PerfPlan.with(settings, Parameters.LANES, "tcp"), server);
    this.timeout = settings.get(Parameters.TIMEOUT);
    this.redactor = redactor;
  }

  /** Throws unless the other side can be reached, and is this version's {@code report}. */
  void checkVersion() throws IOException {
    String theirs;
    try {
      theirs =
          request(ControlProtocol.VERSION, ControlProtocol.NOTHING, String.class, timeout).join();
    } catch (CompletionException e) {
      if (isRejection(e)) {
        throw new IOException("the other side was not started with 'report --server'", e);
      }
      throw e;
    }
    if (!theirs.equals(ControlProtocol.version())) {
      throw new IOException(
          "this is %s, and the other side is %s; use the same jar on both"
              .formatted(ControlProtocol.version(), theirs));
    }
  }

  /** Tells the other side where to read from, and waits for its {@code doctor}. */
  HostInfo start(ControlProtocol.Start start) throws IOException {
    CompletableFuture<HostInfo> host =
        request(ControlProtocol.START, start, HostInfo.class, STEP_TIMEOUT);
    keepPinging();
    HostInfo described = await(host);
    started = true;
    return described;
  }

  /** Reads made by this host. They end early if contact with host B is lost. */
  HostReader localReader(ReadChecker checker) {
    return reader(checker::probe, checker::check);
  }

  HostReader remoteReader() {
    return reader(
        path -> request(ControlProtocol.PROBE, path, HostReader.Outcome.class, STEP_TIMEOUT),
        check -> request(ControlProtocol.CHECK, check, HostReader.Outcome.class, STEP_TIMEOUT));
  }

  private HostReader reader(
      Function<HostReader.Path, CompletableFuture<HostReader.Outcome>> probing,
      Function<HostReader.Check, CompletableFuture<HostReader.Outcome>> checking) {
    return new HostReader() {
      @Override
      public Outcome probe(Path path) throws IOException {
        return awaitOutcome(probing.apply(path));
      }

      @Override
      public Outcome check(Check check) throws IOException {
        return awaitOutcome(checking.apply(check));
      }
    };
  }

  /**
   * Waits for a step. After a failure it pings host B, so that a lane is not blamed for a dead
   * peer.
   */
  private HostReader.Outcome awaitOutcome(CompletableFuture<HostReader.Outcome> step)
      throws IOException {
    HostReader.Outcome outcome = await(step);
    if (outcome.failure() == null) {
      return outcome;
    }
    var unused = await(ping());
    return new HostReader.Outcome(redactor.clean(outcome.failure()), outcome.measured());
  }

  private <T> T await(CompletableFuture<T> work) throws IOException {
    try {
      CompletableFuture.anyOf(work, peerLost).join();
      return work.join();
    } catch (CompletionException e) {
      throw new IOException(
          (isRejection(e) ? "host B refused: " : "host B stopped answering: ")
              + redactor.clean(Futures.describe(e)),
          e);
    }
  }

  private static boolean isRejection(CompletionException error) {
    return Futures.cause(error) instanceof TransportException known
        && known.reason() == TransportException.Reason.REJECTED;
  }

  private void keepPinging() {
    Futures.when(
        ping(),
        answered -> CompletableFuture.delayedExecutor(1, SECONDS).execute(this::keepPinging),
        peerLost::completeExceptionally);
  }

  private CompletableFuture<String> ping() {
    return request(ControlProtocol.PING, ControlProtocol.NOTHING, String.class, timeout);
  }

  private <T> CompletableFuture<T> request(
      int type, Object body, Class<T> replyType, Duration limit) {
    return client
        .server()
        .request(type, ControlProtocol.encode(body), limit)
        .thenApply(reply -> ControlProtocol.decode(reply, replyType));
  }

  /** Tells the server to exit. It may do so before it replies. */
  @Override
  public void close() {
    if (started && !peerLost.isDone()) {
      var unused =
          request(ControlProtocol.END, ControlProtocol.NOTHING, String.class, timeout)
              .exceptionally(gone -> ControlProtocol.NOTHING)
              .join();
    }
    client.close();
  }
}
