package io.railyard.transport.session;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.conf.Parameters;
import io.railyard.transport.lease.Cargo;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.transfer.Choice;
import io.railyard.transport.transfer.Fault;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Sends requests to one peer, over whichever session is open to it. It holds nothing. Thread-safe.
 */
public final class Caller {
  private final OutgoingSessions dialler;
  private final ScopeResources scope;
  private final Destination address;

  Caller(OutgoingSessions dialler, ScopeResources scope, Destination address) {
    this.dialler = dialler;
    this.scope = scope;
    this.address = address;
  }

  /** Connects if need be, and keeps the session from being evicted until the work has ended. */
  public <T> CompletableFuture<T> withSession(Function<Session, CompletableFuture<T>> work) {
    OutgoingSessions.Hold hold = dialler.hold(address);
    return hold.requester()
        .thenCompose(requester -> work.apply(requester.session()))
        .whenComplete((value, error) -> hold.close());
  }

  public CompletableFuture<Choice> settledRoute() {
    return withSession(session -> session.routes().settled());
  }

  public CompletableFuture<Choice> currentRoute() {
    return withSession(session -> session.routes().current());
  }

  public ScopeResources scope() {
    return scope;
  }

  public Destination address() {
    return address;
  }

  /** Ends exactly once, within the timeout. Failing the future gives the reply up. */
  public CompletableFuture<Arrival> send(int type, Cargo payload, Duration timeout) {
    Deadline deadline = Deadline.after(timeout);
    OutgoingSessions.Hold hold = dialler.hold(address);
    CompletableFuture<Arrival> reply = new CompletableFuture<>();
    Futures.when(reply, message -> {}, error -> hold.close());
    scope
        .network()
        .at(deadline, reply, () -> reply.completeExceptionally(late(address, scope, deadline)));
    Futures.when(
        hold.requester(),
        requester -> requester.send(type, payload, reply, hold::close),
        error -> {
          payload.discard();
          reply.completeExceptionally(error);
        });
    return reply;
  }

  /** Sends a credit, or a plain request to a peer whose release knows none. */
  public CompletableFuture<Pull.Filled> pull(Pull pull) {
    return withSession(
        session ->
            session.takesCredits()
                ? session.inlets().pull(pull)
                : send(pull.type(), Cargo.of(pull.header()), scope.tuning().timeout())
                    .thenCompose(pull::read));
  }

  public CompletableFuture<Boolean> takesCredits() {
    return withSession(session -> completedFuture(session.takesCredits()));
  }

  /** See {@code Source.probe}. */
  public CompletableFuture<?> probe(Duration limit) {
    return Probe.of(dialler.hold(address), scope.network(), address, limit);
  }

  static Fault late(Object peer, ScopeResources scope, Deadline deadline) {
    return new Fault(
        Fault.Kind.TIMEOUT,
        "%s did not answer within %s (%s)"
            .formatted(peer, deadline, scope.tuning().settings().key(Parameters.TIMEOUT)),
        null);
  }
}
