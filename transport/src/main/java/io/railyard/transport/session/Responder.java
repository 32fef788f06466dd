package io.railyard.transport.session;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.Handler;
import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.StreamLink;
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
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs handlers for a session's requests. A request is admitted only while the peer is under its
 * lease quota, so a peer that stops reading stops only its own requests.
 */
final class Responder {
  private static final Logger LOG = LoggerFactory.getLogger(Responder.class);
  private static final int MAX_WAITING = 4 * Requester.MAX_IN_FLIGHT;

  private final Session session;
  private final AsyncSemaphore quota;
  private final ServingShares.Share share;
  private final QueueNotices notices;
  private final Executor threads;
  private final IntFunction<@Nullable Handler> handlers;

  Responder(Session session, Executor threads, IntFunction<@Nullable Handler> handlers) {
    this.threads = threads;
    this.handlers = handlers;
    this.session = session;
    this.notices = new QueueNotices(session);
    this.quota = new AsyncSemaphore(session.scope().tuning().leaseQuota());
    this.share = session.scope().worker().shares().newShare();
  }

  /** Event loop only. The answer goes back on the connection that brought the request. */
  void onRequest(Frame.Request request, Connection via) throws ProtocolException {
    if (quota.waiting() >= MAX_WAITING) {
      throw new ProtocolException("more than " + MAX_WAITING + " of its requests are waiting");
    }
    notices.requestQueued();
    quota.acquire(() -> admit(request, via));
  }

  /** Pushes the payload if the request has room for it. {@code done} runs once it is released. */
  private void reply(Frame.Request request, Connection via, Payload payload, Runnable done) {
    StreamLink tcp = session.laneSelector().stream();
    if (tcp != null && mayPush(payload, request.room())) {
      tcp.push(via, request.id(), payload, done);
    } else {
      session.send(
          via,
          payload,
          body -> new Frame.Reply(request.id(), payload.header(), body),
          done,
          error -> via.send(failure(request, error)));
    }
  }

  private static Frame failure(Frame.Request request, Throwable error) {
    return new Frame.Failure(request.id(), false, Futures.describe(error));
  }

  private boolean mayPush(Payload payload, int room) {
    return room > 0
        && payload.length() <= room
        && session.cipher() == null
        && payload.slices().stream()
            .allMatch(slice -> slice.region().registration(LaneId.TCP.bit()) != null);
  }

  private void admit(Frame.Request request, Connection via) {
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
          via.send(failure(request, error), List.of(), done);
        };
    Message message =
        new Message(
            session, request.header(), request.body(), () -> {}, bytes -> claim(claimed, bytes));
    // The answer is sent from the handler's thread, since a push may wait for the disk.
    Consumer<Payload> send =
        payload -> {
          try {
            reply(request, via, payload, done);
          } catch (RuntimeException | Error e) {
            payload.discard();
            failed.accept(e);
          }
        };
    Runnable serve =
        () -> {
          notices.requestLeftQueue();
          if (!via.isOpen()) {
            // The peer gave up while the request was queued, so skip the disk read.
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

  private CompletableFuture<Payload> handle(int type, Message message) {
    Handler handler = handlers.apply(type);
    try {
      return handler != null
          ? handler.handle(message)
          : failedFuture(new IOException("it has no handler for requests of type " + type));
    } catch (IOException e) {
      return failedFuture(e);
    }
  }
}
