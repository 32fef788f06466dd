package io.railyard.transport.session;

import static java.util.Objects.requireNonNull;

import io.railyard.transport.runtime.WorkerResources;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.Handshake;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Takes an incoming connection from its first byte to a session. Event loop only. */
public final class IncomingHandshake implements Handshake.Gate {
  private static final AtomicLong SESSION_IDS = new AtomicLong();

  private final WorkerResources worker;
  private final Function<String, @Nullable Sessions> scopes;
  private final CompletableFuture<Boolean> settled = new CompletableFuture<>();
  private @Nullable Sessions scope;

  private IncomingHandshake(WorkerResources worker, Function<String, @Nullable Sessions> scopes) {
    this.worker = worker;
    this.scopes = scopes;
  }

  /** {@code scopes} finds the sessions of an open scope by its name. */
  public static void begin(
      WorkerResources worker, Function<String, @Nullable Sessions> scopes, Connection connection) {
    IncomingHandshake handshake = new IncomingHandshake(worker, scopes);
    Deadline deadline = Deadline.after(worker.tuning().connectTimeout());
    Futures.always(connection.closed(), () -> handshake.settled.complete(false));
    worker
        .network()
        .at(
            deadline,
            handshake.settled,
            () -> connection.close(new ProtocolException("no handshake within " + deadline)));
    Handshake.accept(connection, worker.tuning().encrypt(), handshake);
  }

  @Override
  public byte[] secretFor(Frame.Hello hello) throws ProtocolException {
    if (!hello.to().equals(worker.id())) {
      throw new ProtocolException("the address is stale: another worker listens on this port now");
    }
    scope = scopes.apply(hello.scope());
    if (scope == null) {
      throw new ProtocolException("no scope named '" + hello.scope() + "' is open here");
    }
    return scope.secret();
  }

  @Override
  public void admit(Frame.Hello hello, Connection connection) throws ProtocolException {
    Sessions joined = requireNonNull(scope);
    if (hello.session() != 0) {
      Session session = joined.accepted(hello.session());
      if (session == null) {
        connection.close(new IOException("its session has ended"));
      } else if (session.peerId().equals(hello.from())) {
        session.attach(connection);
        settled.complete(true);
      } else {
        throw new ProtocolException("it tried to join another worker's session");
      }
      return;
    }
    connection.receiveWith(
        frame -> {
          if (frame instanceof Frame.WireUp theirs) {
            long id = SESSION_IDS.incrementAndGet();
            new Session(joined, connection, id, hello.from(), null, theirs).start();
            connection.send(joined.wireUp(id));
            settled.complete(true);
          } else {
            throw ProtocolException.unexpected(frame);
          }
        });
  }
}
