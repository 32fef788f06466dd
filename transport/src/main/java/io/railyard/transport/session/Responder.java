package io.railyard.transport.session;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.lease.Cargo;
import io.railyard.transport.runtime.ServingShares;
import io.railyard.transport.util.AsyncSemaphore;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs handlers for a session's requests. A request is admitted only while the peer is under its
 * lease quota, so a peer that stops reading stops only its own requests.
 */
final class Responder implements Connection.Receiver {
  /** The type of a request that the event loop answers itself, however busy the handlers are. */
  static final int PING = Integer.MIN_VALUE;

  private static final Logger LOG = LoggerFactory.getLogger(Responder.class);
  private static final int MAX_WAITING = 4 * Requester.MAX_IN_FLIGHT;
  private static final Frame.Body NOTHING = new Frame.Eager(new byte[0]);

  /** Sends a handler's answer. {@code done} runs once, when that ties up nothing any more. */
  private interface Answer {
    void send(Cargo payload, Runnable done);
  }

  private final Session session;
  private final AsyncSemaphore quota;
  private final ServingShares.Share share;
  private final QueueNotices notices;
  private final Executor threads;
  private final IntFunction<@Nullable Service> handlers;

  Responder(Session session, Executor threads, IntFunction<@Nullable Service> handlers) {
    this.threads = threads;
    this.handlers = handlers;
    this.session = session;
    this.notices = new QueueNotices(session);
    this.quota = new AsyncSemaphore(session.scope().tuning().leaseQuota());
    this.share = session.scope().worker().shares().newShare();
  }

  @Override
  public void onFrame(Frame frame) throws ProtocolException {
    if (frame instanceof Frame.Credit credit) {
      onCredit(credit, session.control());
    } else if (!(frame instanceof Frame.Request request)) {
      throw ProtocolException.unexpected(frame);
    } else if (request.type() == PING) {
      session.send(new Frame.Reply(request.id(), new byte[0], NOTHING));
    } else {
      Function<Throwable, Frame> failure =
          error -> new Frame.Failure(request.id(), Futures.describe(error));
      queue(
          request,
          session.control(),
          failure,
          (payload, done) ->
              session.send(
                  session.control(),
                  payload,
                  body -> new Frame.Reply(request.id(), payload.header(), body),
                  done,
                  error -> session.send(failure.apply(error))));
    }
  }

  /** Event loop only. */
  void onCredit(Frame.Credit credit, Connection via) throws ProtocolException {
    Function<Throwable, Frame> failure =
        error -> new Frame.Declined(credit.id(), false, Futures.describe(error));
    queue(
        new Frame.Request(credit.id(), credit.type(), credit.header(), NOTHING),
        via,
        failure,
        (payload, done) -> {
          StreamLink tcp = session.routes().stream();
          if (tcp != null && mayPush(payload, credit.room())) {
            push(tcp, credit.id(), via, payload, done);
          } else {
            session.send(
                via,
                payload,
                body -> new Frame.Offered(credit.id(), payload.header(), body),
                done,
                error -> via.send(failure.apply(error)));
          }
        });
  }

  private boolean mayPush(Cargo payload, int room) {
    return room > 0
        && payload.length() <= room
        && session.sealing() == null
        && payload.slices().stream()
            .allMatch(slice -> slice.region().registration(LaneId.TCP.bit()) != null);
  }

  private static void push(StreamLink tcp, long id, Connection via, Cargo payload, Runnable done) {
    try {
      tcp.load(payload.slices())
          .send(via, new Frame.Pushed(id, payload.header(), (int) payload.length()), done);
    } catch (IOException e) {
      payload.discard();
      String why = "the owner cannot read its file: " + Futures.describe(e);
      via.send(new Frame.Declined(id, true, why), List.of(), done);
    }
  }

  private void queue(
      Frame.Request request, Connection via, Function<Throwable, Frame> failure, Answer answer)
      throws ProtocolException {
    if (quota.waiting() >= MAX_WAITING) {
      throw new ProtocolException("more than " + MAX_WAITING + " of its requests are waiting");
    }
    notices.requestQueued();
    quota.acquire(() -> admit(request, via, failure, answer));
  }

  private void admit(
      Frame.Request request, Connection via, Function<Throwable, Frame> failure, Answer answer) {
    if (!via.isOpen()) {
      notices.requestLeftQueue();
      quota.release();
      return;
    }
    AtomicLong claimed = new AtomicLong();
    AtomicBoolean released = new AtomicBoolean();
    Runnable done =
        () -> {
          if (released.compareAndSet(false, true)) {
            share.giveBack(claimed.getAndSet(0));
            quota.release();
          }
        };
    Consumer<Throwable> failed =
        error -> {
          if (!(error instanceof IOException || error instanceof RejectedExecutionException)) {
            LOG.warn(
                "The handler for type {} failed for {}", request.type(), session.name(), error);
          }
          via.send(failure.apply(error), List.of(), done);
        };
    Arrival message =
        new Arrival(
            session, request.header(), request.body(), () -> {}, bytes -> claim(claimed, bytes));
    // The answer is sent from the handler's thread, since a push may wait for the disk.
    Consumer<Cargo> send =
        payload -> {
          try {
            answer.send(payload, done);
          } catch (RuntimeException | Error e) {
            payload.discard();
            failed.accept(e);
          }
        };
    Runnable serve =
        () -> {
          notices.requestLeftQueue();
          if (!via.isOpen()) {
            // The peer has given up while the request waited, so the disk is spared the read.
            message.close();
            done.run();
            return;
          }
          Futures.when(
              completedFuture(message)
                  .thenCompose(admitted -> handle(request.type(), admitted))
                  .thenApply(Objects::requireNonNull)
                  .whenComplete((payload, error) -> message.close()),
              send,
              failed);
        };
    try {
      threads.execute(serve);
    } catch (RejectedExecutionException closed) {
      notices.requestLeftQueue();
      message.close();
      failed.accept(closed);
    }
  }

  private boolean claim(AtomicLong claimed, long bytes) {
    boolean granted = !session.scope().leases().isCrowded() && share.take(bytes);
    claimed.addAndGet(granted ? bytes : 0);
    return granted;
  }

  private CompletableFuture<Cargo> handle(int type, Arrival message) {
    Service handler = handlers.apply(type);
    try {
      return handler != null
          ? handler.answer(message)
          : failedFuture(new IOException("it has no handler for requests of type " + type));
    } catch (IOException e) {
      return failedFuture(e);
    }
  }
}
