package io.railyard.transport.session;

import io.railyard.transport.Handler;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One scope's sessions, outgoing and accepted, and the name and secret that a peer needs to open
 * one. Thread-safe.
 */
public final class Sessions implements AutoCloseable {
  private final ScopeResources scope;
  private final String name;
  private final byte[] secret;
  private final IntFunction<@Nullable Handler> handlers;
  private final Set<Session> open = ConcurrentHashMap.newKeySet();
  private final Map<Long, Session> accepted = new ConcurrentHashMap<>();
  private final OutgoingSessions outgoing;
  private volatile boolean closed;

  /** {@code handlers} returns the handler for a type of request. */
  public Sessions(
      ScopeResources scope, String name, byte[] secret, IntFunction<@Nullable Handler> handlers) {
    this.scope = scope;
    this.name = name;
    this.secret = secret;
    this.handlers = handlers;
    outgoing = new OutgoingSessions(this, scope, Parameters.endpoints(scope.tuning().settings()));
    scope.whenRegionEnds(region -> open.forEach(session -> session.ended(region)));
  }

  public OutgoingSessions outgoing() {
    return outgoing;
  }

  /** TCP connections, control and data. */
  public int connections() {
    return open.stream().mapToInt(Session::connections).sum();
  }

  @Override
  public void close() {
    closed = true;
    open.forEach(session -> session.close(closedError()));
  }

  void add(Session session) {
    open.add(session);
    if (!session.isConnectingSide()) {
      accepted.put(session.id(), session);
    }
    if (closed) {
      session.close(closedError());
    }
  }

  void remove(Session session) {
    open.remove(session);
    accepted.remove(session.id(), session);
  }

  @Nullable Session accepted(long id) {
    return accepted.get(id);
  }

  /** This side's first frame on an authenticated control connection. */
  public Frame.WireUp wireUp(long session) {
    return new Frame.WireUp(
        session, scope.lanes().addresses(), scope.leases().nonce(), scope.arena().maxAllocation());
  }

  void checkOpen() throws IOException {
    if (closed) {
      throw closedError();
    }
  }

  private static IOException closedError() {
    return new IOException("the scope is closed");
  }

  String name() {
    return name;
  }

  byte[] secret() {
    return secret;
  }

  @Nullable Handler handler(int type) {
    return handlers.apply(type);
  }

  ScopeResources scope() {
    return scope;
  }
}
