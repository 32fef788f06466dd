package io.railyard.transport.session;

import io.railyard.transport.lease.Cargo;
import io.railyard.transport.transfer.Fault;
import io.railyard.transport.util.AsyncSemaphore;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Sends a session's requests and matches their replies. Thread-safe. */
final class Requester implements Connection.Receiver {
  static final int MAX_IN_FLIGHT = 1024;

  private record Pending(CompletableFuture<Arrival> reply, Runnable whenClosed) {}

  private final Session session;
  private final Map<Long, Pending> pending = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();
  private final AsyncSemaphore inFlight = new AsyncSemaphore(MAX_IN_FLIGHT);
  private final AsyncSemaphore leaseQuota;
  private final int step;

  /** Ids go from 0 in steps of {@code step}, which is 1 or -1. */
  Requester(Session session, int step) {
    this.step = step;
    this.session = session;
    this.leaseQuota = new AsyncSemaphore(session.scope().tuning().leaseQuota());
    Futures.when(
        session.control().closed(),
        cause ->
            pending
                .values()
                .forEach(each -> each.reply().completeExceptionally(broken(session, cause))),
        error -> {});
  }

  Session session() {
    return session;
  }

  /** {@code whenClosed} runs when the reply, if one is delivered, has been read or closed. */
  void send(int type, Cargo payload, CompletableFuture<Arrival> reply, Runnable whenClosed) {
    long id = lastId.addAndGet(step);
    long asked = System.nanoTime();
    pending.put(id, new Pending(reply, whenClosed));
    Futures.when(
        reply,
        message -> pending.remove(id),
        error -> {
          pending.remove(id);
          // A connection that died silently would otherwise swallow every retry too.
          if (error instanceof Fault known
              && known.kind() == Fault.Kind.TIMEOUT
              && !session.heardSince(asked)
              && System.nanoTime() - asked >= session.scope().tuning().timeout().toNanos() / 2) {
            session.close(new IOException("it has gone silent"));
          }
        });
    if (!session.control().isOpen()) {
      Futures.when(
          session.control().closed(),
          cause -> reply.completeExceptionally(broken(session, cause)),
          e -> {});
    }
    inFlight.acquire(
        () -> {
          Futures.always(reply, inFlight::release);
          if (session.isEager(payload)) {
            transmit(id, type, payload, reply, () -> {});
          } else {
            leaseQuota.acquire(() -> transmit(id, type, payload, reply, leaseQuota::release));
          }
        });
  }

  private void transmit(
      long id, int type, Cargo payload, CompletableFuture<Arrival> reply, Runnable done) {
    if (reply.isDone()) {
      payload.discard();
      done.run();
      return;
    }
    session.send(
        session.control(),
        payload,
        body -> new Frame.Request(id, type, payload.header(), body),
        done,
        error ->
            reply.completeExceptionally(
                Fault.of(Fault.Kind.BROKEN, "cannot send to " + session.name(), error)));
  }

  @Override
  public void onFrame(Frame frame) throws IOException {
    if (frame instanceof Frame.Reply reply) {
      Pending asker = pending.get(reply.id());
      Arrival message =
          new Arrival(
              session, reply.header(), reply.body(), asker == null ? () -> {} : asker.whenClosed());
      if (asker == null || !asker.reply().complete(message)) {
        message.close();
      }
    } else if (frame instanceof Frame.Failure failure) {
      Pending asker = pending.get(failure.id());
      if (asker != null) {
        asker
            .reply()
            .completeExceptionally(
                new Fault(
                    Fault.Kind.REJECTED,
                    session.name() + " could not answer: " + failure.reason(),
                    null));
      }
    } else if (frame instanceof Frame.MoreConnections && session.routes().stream() != null) {
      // The asker has a deadline of its own, and reports the failure if none arrives.
      var unused = session.routes().stream().rails(true);
    } else {
      throw ProtocolException.unexpected(frame);
    }
  }

  static Fault broken(Session session, Throwable cause) {
    return new Fault(
        Fault.Kind.BROKEN,
        "the connection to " + session.name() + " broke: " + Futures.describe(cause),
        cause);
  }
}
