package io.railyard.transport.session;

import io.railyard.transport.TransportException;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.Handshake;
import io.railyard.transport.wire.Network;
import io.railyard.transport.wire.ProtocolException;
import io.railyard.transport.wire.UnansweredException;
import io.railyard.transport.wire.VersionMismatchException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** Opens one scope's outgoing sessions, and keeps the most recently used. Thread-safe. */
public final class OutgoingSessions {
  private final Sessions sessions;
  private final ScopeResources scope;
  private final int capacity;
  private final Map<WorkerAddress, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);

  OutgoingSessions(Sessions sessions, ScopeResources scope, int capacity) {
    this.sessions = sessions;
    this.scope = scope;
    this.capacity = capacity;
  }

  private static final class Entry {
    final CompletableFuture<Session> session = new CompletableFuture<>();
    final CompletableFuture<Boolean> accepted = new CompletableFuture<>();
    int holds;

    boolean isDead() {
      return session.isCompletedExceptionally() || (session.isDone() && !session.join().isOpen());
    }
  }

  /** Keeps a session from being evicted. Closing twice is harmless. */
  public final class Hold implements AutoCloseable {
    private final Entry entry;
    private final AtomicBoolean closed = new AtomicBoolean();

    private Hold(Entry entry) {
      this.entry = entry;
    }

    public CompletableFuture<Session> session() {
      return entry.session;
    }

    /** Completes when the peer's host has accepted the connection, which may never happen. */
    CompletableFuture<?> accepted() {
      return entry.accepted;
    }

    @Override
    public void close() {
      if (closed.compareAndSet(false, true)) {
        release(entry);
      }
    }
  }

  public Hold hold(WorkerAddress address) {
    Entry entry;
    boolean fresh;
    synchronized (this) {
      Entry known = entries.get(address);
      entry = known == null || known.isDead() ? new Entry() : known;
      fresh = entry != known;
      entries.put(address, entry);
      entry.holds++;
    }
    if (fresh) {
      open(address, entry);
    }
    return new Hold(entry);
  }

  private void release(Entry released) {
    Entry evicted = null;
    synchronized (this) {
      released.holds--;
      Iterator<Entry> oldestFirst = entries.values().iterator();
      while (evicted == null && entries.size() > capacity && oldestFirst.hasNext()) {
        Entry entry = oldestFirst.next();
        if (entry.holds == 0) {
          oldestFirst.remove();
          evicted = entry;
        }
      }
    }
    if (evicted != null) {
      Futures.when(
          evicted.session,
          session -> session.close(new IOException("the endpoint was evicted")),
          error -> {});
    }
  }

  private synchronized void forget(WorkerAddress address, Entry entry) {
    entries.remove(address, entry);
  }

  private void open(WorkerAddress address, Entry entry) {
    CompletableFuture<Session> result = entry.session;
    Futures.when(
        result,
        session -> Futures.always(session.closed(), () -> forget(address, entry)),
        error -> forget(address, entry));
    connect(
        address,
        0,
        result,
        entry.accepted,
        connection -> {
          connection.receiveWith(
              frame -> {
                if (frame instanceof Frame.WireUp theirs) {
                  wire(
                      new Session(
                          sessions, connection, theirs.session(), address.id(), address, theirs),
                      result);
                } else {
                  throw ProtocolException.unexpected(frame);
                }
              });
          connection.send(sessions.wireUp(0));
        });
  }

  private static void wire(Session session, CompletableFuture<Session> result) {
    session.start();
    Futures.when(
        session.laneSelector().announce(),
        route -> result.complete(session),
        result::completeExceptionally);
  }

  CompletableFuture<?> connectData(WorkerAddress address, Session session) {
    CompletableFuture<Boolean> result = new CompletableFuture<>();
    connect(
        address,
        session.id(),
        result,
        new CompletableFuture<>(),
        connection -> {
          try {
            session.attach(connection);
            result.complete(true);
          } catch (ProtocolException e) {
            connection.close(e);
          }
        });
    return result;
  }

  /**
   * Connects and authenticates. Fails {@code result} at the connect timeout, and closes the
   * connection if {@code result} fails.
   */
  private void connect(
      WorkerAddress address,
      long session,
      CompletableFuture<?> result,
      CompletableFuture<Boolean> accepted,
      Consumer<Connection> authenticated) {
    Consumer<Throwable> fail =
        error ->
            result.completeExceptionally(
                TransportException.of(
                    error instanceof VersionMismatchException
                        ? TransportException.Reason.NO_LANE
                        : TransportException.Reason.UNREACHABLE,
                    "cannot connect to " + address,
                    error));
    Deadline deadline = Deadline.after(scope.tuning().connectTimeout());
    String setting = scope.tuning().settings().key(Parameters.CONNECT_TIMEOUT);
    Network network = scope.network();
    Handshake.Call call =
        new Handshake.Call(sessions.name(), scope.worker().id(), address.id(), session);
    Consumer<Connection> connected =
        connection -> {
          accepted.complete(true);
          Futures.when(connection.closed(), fail, fail);
          Futures.when(result, done -> {}, error -> connection.close(new IOException(error)));
          Handshake.connect(
              connection,
              call,
              sessions.secret(),
              scope.tuning().encrypt(),
              () -> authenticated.accept(connection));
        };
    Futures.when(
        Futures.on(
            scope.worker().pools().resolvers(),
            () -> {
              sessions.checkOpen();
              return new InetSocketAddress(InetAddress.getByName(address.host()), address.port());
            }),
        resolved -> network.connect(resolved, deadline, connected, fail),
        fail);
    network.at(
        deadline,
        result,
        () -> {
          String late = "no answer within " + deadline + " (" + setting + ")";
          fail.accept(
              accepted.isDone() ? new SocketTimeoutException(late) : new UnansweredException(late));
        });
  }
}
