package io.railyard.cli.report;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.cli.perf.Ticket;
import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.util.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Host B's half of the {@link ControlProtocol}, for one report. Thread-safe. */
final class ControlServer {
  /** Host A may have a longer timeout than this side. */
  private static final Duration MIN_IDLE_TIMEOUT = Duration.ofMinutes(1);

  private final Duration idleTimeout;
  private final Function<ControlProtocol.Start, CompletableFuture<HostInfo>> host;
  private final Function<Ticket, ReadChecker> checkerFactory;
  private final CountDownLatch ended = new CountDownLatch(1);
  private @Nullable ReadChecker checker;
  private volatile @Nullable Deadline idleDeadline;

  ControlServer(
      Scope scope,
      Duration timeout,
      Function<ControlProtocol.Start, CompletableFuture<HostInfo>> host,
      Function<Ticket, ReadChecker> checkerFactory) {
    this.idleTimeout = Collections.max(List.of(MIN_IDLE_TIMEOUT, timeout.multipliedBy(2)));
    this.host = host;
    this.checkerFactory = checkerFactory;
    scope.handle(
        ControlProtocol.VERSION,
        request -> completedFuture(ControlProtocol.encode(ControlProtocol.version())));
    scope.handle(ControlProtocol.START, this::start);
    scope.handle(
        ControlProtocol.PROBE,
        request ->
            checker()
                .probe(ControlProtocol.decode(request, HostReader.Path.class))
                .thenApply(ControlProtocol::encode));
    scope.handle(
        ControlProtocol.CHECK,
        request ->
            checker()
                .check(ControlProtocol.decode(request, HostReader.Check.class))
                .thenApply(ControlProtocol::encode));
    scope.handle(ControlProtocol.PING, request -> runAndReply(this::resetIdleDeadline));
    scope.handle(ControlProtocol.END, request -> runAndReply(ended::countDown));
  }

  private static CompletableFuture<Payload> runAndReply(Runnable action) {
    action.run();
    return completedFuture(ControlProtocol.encode(ControlProtocol.NOTHING));
  }

  private void resetIdleDeadline() {
    idleDeadline = Deadline.after(idleTimeout);
  }

  private synchronized CompletableFuture<Payload> start(Message request) throws IOException {
    if (checker != null) {
      throw new IOException("this server is taken by another report");
    }
    ControlProtocol.Start start = ControlProtocol.decode(request, ControlProtocol.Start.class);
    checker = checkerFactory.apply(Ticket.parse(start.ticket()));
    resetIdleDeadline();
    return host.apply(start).thenApply(ControlProtocol::encode);
  }

  private synchronized ReadChecker checker() throws IOException {
    if (checker == null) {
      throw new IOException("the report has not started");
    }
    return checker;
  }

  /** Waits for a report to start and end. Throws if host A falls silent in between. */
  void await() throws IOException, InterruptedException {
    while (!ended.await(1, SECONDS)) {
      Deadline limit = idleDeadline;
      if (limit != null && limit.passed()) {
        throw new IOException(
            "the other host has been silent for " + idleTimeout.toSeconds() + " s");
      }
    }
  }
}
