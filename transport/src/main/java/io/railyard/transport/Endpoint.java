package io.railyard.transport;

import io.railyard.Internal;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.session.Multiplexer;
import io.railyard.transport.session.OutgoingSessions;
import io.railyard.transport.session.Probe;
import io.railyard.transport.session.Session;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A handle on one peer. It holds no resources. Connections are opened on demand, shared by all
 * handles on that peer, and reopened after they break or are evicted. Thread-safe.
 */
public final class Endpoint {
  /**
   * How payloads from the peer are read now.
   *
   * @param files which slices of files the peer may send
   * @param passedOver the reason for each lane that would have been preferred
   */
  public record Route(String lane, FileAccess files, Map<String, String> passedOver) {}

  private final OutgoingSessions sessions;
  private final ScopeResources scope;
  private final WorkerAddress address;

  Endpoint(OutgoingSessions sessions, ScopeResources scope, WorkerAddress address) {
    this.sessions = sessions;
    this.scope = scope;
    this.address = address;
  }

  /**
   * Connects if necessary, waits for any trial reads that are due, and returns the chosen route.
   */
  public CompletableFuture<Route> route() {
    return withSession(session -> session.laneSelector().settled());
  }

  /**
   * Connects if necessary, and returns the route that a read would take now, without waiting for
   * slow trial reads.
   */
  @Internal
  public CompletableFuture<Route> currentRoute() {
    return withSession(session -> session.laneSelector().current());
  }

  /** Returns a handle on the peer's window of that name. No request is sent yet. */
  public RemoteWindow window(String name) {
    return new RemoteWindow(this, scope, address, name);
  }

  /** Sends a request, with the {@code timeout} setting as its deadline. */
  public CompletableFuture<Message> request(int type, Payload payload) {
    return request(type, payload, scope.tuning().timeout());
  }

  /**
   * Sends a request. The future completes within the timeout, with the reply or a {@link
   * TransportException}. Cancelling the future discards the reply.
   */
  public CompletableFuture<Message> request(int type, Payload payload, Duration timeout) {
    if (type < 0) {
      payload.discard();
      throw new IllegalArgumentException("request types below 0 are reserved");
    }
    return send(type, payload, timeout);
  }

  /** Like {@link #request}, but also accepts the transport's own negative types. */
  CompletableFuture<Message> send(int type, Payload payload, Duration timeout) {
    Deadline deadline = Deadline.after(timeout);
    OutgoingSessions.Hold hold = sessions.hold(address);
    CompletableFuture<Message> reply = new CompletableFuture<>();
    Futures.when(reply, message -> {}, error -> hold.close());
    scope
        .network()
        .at(
            deadline,
            reply,
            () ->
                reply.completeExceptionally(Multiplexer.timedOut(address, scope, deadline, null)));
    Futures.when(
        hold.session(),
        session -> session.requester().send(type, payload, reply, hold::close),
        error -> {
          payload.discard();
          reply.completeExceptionally(error);
        });
    return reply;
  }

  /**
   * Sends a request whose reply goes into a buffer that is already reserved. On plain {@code tcp}
   * the peer pushes the payload there at once, with no lease. The future ends only when nothing
   * will write to the buffer any more, so the caller keeps the memory until then.
   *
   * @param slice the slice that {@code buffer} is a view of, or null if the buffer is heap memory
   * @param flow requests with the same number share a connection, and consecutive numbers do not
   */
  @Internal
  public CompletableFuture<Received> requestInto(
      int type, byte[] header, ByteBuffer buffer, @Nullable Slice slice, int flow) {
    return withSession(session -> session.requester().sendInto(type, header, buffer, slice, flow));
  }

  /** A reply to {@link #requestInto}, whose payload is at the start of the buffer. */
  @Internal
  public record Received(ByteBuffer header, String lane, int length) {}

  /**
   * Succeeds if the peer's event loop answers, or if its host accepts a connection that is being
   * opened. If nothing arrives within the limit, the probe fails and closes the session.
   */
  @Internal
  public CompletableFuture<?> probe(Duration limit) {
    return Probe.of(sessions.hold(address), scope.network(), address, limit);
  }

  /** Connects if need be, and keeps the session from being evicted until the work has ended. */
  <T> CompletableFuture<T> withSession(Function<Session, CompletableFuture<T>> work) {
    OutgoingSessions.Hold hold = sessions.hold(address);
    return hold.session().thenCompose(work).whenComplete((value, error) -> hold.close()).copy();
  }
}
