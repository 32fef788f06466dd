package io.railyard.transport.session;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.Endpoint;
import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.AsyncSemaphore;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Holds a session's requests back while too many are unanswered or hold leases, and chooses the
 * connection for each. Thread-safe.
 */
public final class Requester {
  static final int MAX_IN_FLIGHT = 1024;

  /** Smaller replies share the control connection, so that most peers cost one socket. */
  private static final int MIN_BULK = 512 << 10;

  private final Session session;
  private final AsyncSemaphore inFlight = new AsyncSemaphore(MAX_IN_FLIGHT);
  private final AsyncSemaphore leaseQuota;

  Requester(Session session) {
    this.session = session;
    this.leaseQuota = new AsyncSemaphore(session.scope().tuning().leaseQuota());
  }

  /** {@code whenClosed} runs when the reply, if one is delivered, has been read or closed. */
  public void send(
      int type, Payload payload, CompletableFuture<Message> reply, Runnable whenClosed) {
    Multiplexer control = session.controlRequests();
    inFlight.acquire(
        () -> {
          Futures.always(reply, inFlight::release);
          if (session.isEager(payload)) {
            control.send(type, payload, reply, whenClosed, () -> {});
          } else {
            leaseQuota.acquire(
                () -> control.send(type, payload, reply, whenClosed, leaseQuota::release));
          }
        });
  }

  /** See {@link Endpoint#requestInto}. */
  public CompletableFuture<Endpoint.Received> sendInto(
      int type, byte[] header, ByteBuffer buffer, @Nullable Slice slice, int flow) {
    return inFlight.withPermit(
        () ->
            session
                .laneSelector()
                .select(lane -> true)
                .thenCompose(
                    lane ->
                        lane.link instanceof StreamLink tcp && session.cipher() == null
                            ? choose(tcp, buffer, flow).sendCredit(type, header, List.of(buffer))
                            : session.controlRequests().sendCredit(type, header, List.of()))
                .thenCompose(reply -> receive(reply, buffer, slice)));
  }

  /** No credit waits for a data connection: the control connection is used until one is open. */
  private Multiplexer choose(StreamLink tcp, ByteBuffer buffer, int flow) {
    if (buffer.remaining() < MIN_BULK) {
      return session.controlRequests();
    }
    var unused = tcp.rails(true);
    List<Multiplexer> open = session.openDataConnections();
    return open.isEmpty() ? session.controlRequests() : open.get(Math.floorMod(flow, open.size()));
  }

  /** Reads the payload into the buffer, unless it has been pushed there, and closes the reply. */
  private static CompletableFuture<Endpoint.Received> receive(
      Message reply, ByteBuffer buffer, @Nullable Slice slice) {
    try (reply) {
      CompletableFuture<String> read =
          reply.body() instanceof Frame.Pushed
              ? completedFuture(LaneId.TCP.toString())
              : slice != null ? reply.readInto(slice) : reply.readInto(buffer);
      return read.thenApply(
          lane -> new Endpoint.Received(reply.header(), lane, (int) reply.length()));
    }
  }
}
