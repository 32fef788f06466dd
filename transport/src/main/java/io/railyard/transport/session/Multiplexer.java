package io.railyard.transport.session;

import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.TransportException;
import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Sends requests on one connection, and matches the replies to them. Every request of the transport
 * goes through a multiplexer, and ends exactly once. Thread-safe.
 *
 * <p>A request may have a receive buffer, into which the peer pushes the reply's bytes. Such a
 * request ends only with its reply or with the connection, because closing the connection is the
 * only way to be sure that late bytes never reach the buffer.
 */
public final class Multiplexer implements StreamLink.Requests {
  /**
   * A request that has had no answer.
   *
   * @param timeout how long a request with a receive buffer may wait; null for any other
   * @param whenClosed runs when the reply, if one is delivered, has been read or closed
   */
  private record Pending(
      CompletableFuture<Message> reply,
      List<ByteBuffer> targets,
      long sentNanos,
      @Nullable Duration timeout,
      boolean isCredit,
      Runnable whenClosed) {
    int room() {
      return targets.stream().mapToInt(ByteBuffer::remaining).sum();
    }
  }

  private final Session session;
  private final Connection connection;
  private final String name;
  private final Map<Long, Pending> pending = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();
  private volatile long lastProgress = System.nanoTime();
  private volatile boolean receivingPush;

  Multiplexer(Session session, Connection connection, String name) {
    this.session = session;
    this.connection = connection;
    this.name = name;
    Futures.when(connection.closed(), this::failAll, error -> {});
  }

  Connection connection() {
    return connection;
  }

  /**
   * Sends a request that has no receive buffer. The caller gives it up, as at a deadline, by
   * failing {@code reply}.
   *
   * @param whenClosed runs when the reply, if one is delivered, has been read or closed
   * @param whenSent runs when the payload ties up nothing any more
   */
  void send(
      int type,
      Payload payload,
      CompletableFuture<Message> reply,
      Runnable whenClosed,
      Runnable whenSent) {
    transmit(
        type,
        payload,
        new Pending(reply, List.of(), System.nanoTime(), null, false, whenClosed),
        whenSent);
  }

  /**
   * Sends a credit, which times out only when no credit on this connection has made progress for
   * the whole {@code timeout}.
   *
   * @param targets empty if the reply is to be leased, so that another lane can carry it
   */
  CompletableFuture<Message> sendCredit(int type, byte[] header, List<ByteBuffer> targets) {
    return sendWithBuffer(type, header, targets, session.scope().tuning().timeout(), true);
  }

  @Override
  public CompletableFuture<Message> requestInto(
      int type, byte[] header, List<ByteBuffer> targets, Deadline deadline) {
    return sendWithBuffer(
        type, header, targets, Duration.ofNanos(deadline.remainingNanos()), false);
  }

  private CompletableFuture<Message> sendWithBuffer(
      int type, byte[] header, List<ByteBuffer> targets, Duration timeout, boolean isCredit) {
    Pending request =
        new Pending(
            new CompletableFuture<>(), targets, System.nanoTime(), timeout, isCredit, () -> {});
    transmit(type, Payload.of(header), request, () -> {});
    closeAtTimeout(request, timeout);
    return request.reply();
  }

  private void transmit(int type, Payload payload, Pending request, Runnable whenSent) {
    long id = lastId.incrementAndGet();
    pending.put(id, request);
    Futures.when(
        request.reply(),
        message -> pending.remove(id),
        error -> {
          pending.remove(id);
          closeSessionIfSilent(request, error);
        });
    if (!connection.isOpen()) {
      Futures.when(connection.closed(), cause -> fail(request, cause), error -> {});
    }
    if (request.reply().isDone()) {
      payload.discard();
      whenSent.run();
      return;
    }
    session.send(
        connection,
        payload,
        body -> new Frame.Request(id, type, payload.header(), body, request.room()),
        whenSent,
        error ->
            request
                .reply()
                .completeExceptionally(
                    TransportException.of(
                        Reason.BROKEN, "cannot send to " + session.name(), error)));
  }

  /** Starts the timeout of every credit again. */
  void madeProgress() {
    lastProgress = System.nanoTime();
  }

  /** The reading of {@link System#nanoTime} from which the request's timeout counts. */
  private long waitingSince(Pending request) {
    long progress = receivingPush ? connection.lastReceived() : lastProgress;
    return request.isCredit() && progress - request.sentNanos() > 0
        ? progress
        : request.sentNanos();
  }

  private Deadline deadline(Pending request, Duration timeout) {
    return new Deadline(waitingSince(request) + timeout.toNanos(), timeout);
  }

  private void closeAtTimeout(Pending request, Duration timeout) {
    Deadline planned = deadline(request, timeout);
    Runnable check =
        () -> {
          if (deadline(request, timeout).nanos() - planned.nanos() > 0) {
            closeAtTimeout(request, timeout);
          } else {
            connection.close(new IOException("no answer within " + planned));
          }
        };
    session.scope().network().at(planned, request.reply(), check);
  }

  /** A connection that died without a reset would otherwise swallow every retry too. */
  private void closeSessionIfSilent(Pending request, Throwable error) {
    long since = waitingSince(request);
    if (TransportException.hasReason(error, Reason.TIMEOUT)
        && !session.heardSince(since)
        && System.nanoTime() - since >= session.scope().tuning().timeout().toNanos() / 2) {
      session.close(new IOException("it has gone silent"));
    }
  }

  /** Event loop only. */
  void onReply(Frame.Reply reply) throws ProtocolException {
    Pending request = pending.get(reply.id());
    if (!(reply.body() instanceof Frame.Pushed pushed)) {
      deliver(reply, request);
      return;
    }
    int room = request == null ? 0 : request.room();
    if (request == null || room == 0 || pushed.length() < 0 || pushed.length() > room) {
      throw new ProtocolException(pushed.length() + " bytes were pushed into a buffer of " + room);
    }
    receivingPush = true;
    connection.receiveInto(
        firstBytes(request.targets(), (int) pushed.length()),
        () -> {
          madeProgress();
          receivingPush = false;
          if (request.isCredit()) {
            session.scope().traffic().carried(LaneId.TCP, name, pushed.length());
          }
          deliver(reply, request);
        });
  }

  private static List<ByteBuffer> firstBytes(List<ByteBuffer> targets, int length) {
    List<ByteBuffer> views = new ArrayList<>(targets.size());
    int left = length;
    for (ByteBuffer target : targets) {
      int count = Math.min(left, target.remaining());
      views.add(target.slice(target.position(), count));
      left -= count;
    }
    return views;
  }

  /** A reply whose request was given up is closed, which releases its lease. */
  private void deliver(Frame.Reply reply, @Nullable Pending request) {
    Runnable whenClosed = request == null ? () -> {} : request.whenClosed();
    Message message =
        new Message(session, reply.header(), reply.body(), whenClosed, bytes -> false);
    if (request == null || !answered(request).complete(message)) {
      message.close();
    }
  }

  /** Event loop only. */
  void onFailure(Frame.Failure failure) {
    Pending request = pending.get(failure.id());
    if (request != null) {
      answered(request)
          .completeExceptionally(
              new TransportException(
                  failure.voided() ? Reason.VOID : Reason.REJECTED,
                  session.name() + " could not answer: " + failure.reason(),
                  null));
    }
  }

  /** Other answers are no progress: an owner whose disk hangs still answers pings. */
  private CompletableFuture<Message> answered(Pending request) {
    if (request.isCredit()) {
      madeProgress();
    }
    return request.reply();
  }

  private void failAll(Throwable cause) {
    List<Pending> failed = List.copyOf(pending.values());
    if (session.isOpen() && failed.stream().anyMatch(Pending::isCredit)) {
      session.scope().traffic().failedOver("tcp connection " + name, Futures.describe(cause));
    }
    failed.forEach(request -> fail(request, cause));
  }

  private void fail(Pending request, Throwable cause) {
    Deadline deadline = request.timeout() == null ? null : deadline(request, request.timeout());
    request
        .reply()
        .completeExceptionally(
            deadline != null && deadline.passed()
                ? timedOut(session.name(), session.scope(), deadline, cause)
                : new TransportException(
                    Reason.BROKEN,
                    "the connection to " + session.name() + " broke: " + Futures.describe(cause),
                    cause));
  }

  public static TransportException timedOut(
      Object peer, ScopeResources scope, Deadline deadline, @Nullable Throwable cause) {
    return new TransportException(
        Reason.TIMEOUT,
        "%s did not answer within %s (%s)"
            .formatted(peer, deadline, scope.tuning().settings().key(Parameters.TIMEOUT)),
        cause);
  }
}
