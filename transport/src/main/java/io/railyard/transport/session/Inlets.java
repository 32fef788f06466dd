package io.railyard.transport.session;

import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.util.AsyncSemaphore;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** Chooses the connection for each of a session's credits. Thread-safe. */
final class Inlets {
  /** Smaller replies share the control connection, so that most peers cost one socket. */
  private static final int MIN_BULK = 512 << 10;

  private final Session session;
  private final Inlet control;
  private final List<Inlet> data = new CopyOnWriteArrayList<>();
  private final AsyncSemaphore inFlight = new AsyncSemaphore(Requester.MAX_IN_FLIGHT);

  /** Event loop only. */
  Inlets(Session session) {
    this.session = session;
    control = new Inlet(session, session.control(), "control");
  }

  Inlet control() {
    return control;
  }

  /** Event loop only. */
  Inlet add(Connection connection, String name) {
    Inlet inlet = new Inlet(session, connection, name);
    data.add(inlet);
    Futures.always(connection.closed(), () -> data.remove(inlet));
    return inlet;
  }

  boolean dataCameSince(long nanos) {
    return data.stream().anyMatch(inlet -> inlet.connection().receivedSince(nanos));
  }

  /** See {@link QueueNotices}. Event loop only. */
  void onQueueNotice() {
    control.madeProgress();
    data.forEach(Inlet::madeProgress);
  }

  CompletableFuture<Pull.Filled> pull(Pull pull) {
    CompletableFuture<Boolean> turn = new CompletableFuture<>();
    CompletableFuture<Pull.Filled> filled =
        turn.thenCompose(now -> session.routes().select(lane -> true))
            .thenCompose(
                lane ->
                    lane.link instanceof StreamLink tcp && session.sealing() == null
                        ? choose(tcp, pull).post(pull, true)
                        : control.post(pull, false));
    Futures.always(filled, inFlight::release);
    inFlight.acquire(() -> turn.complete(true));
    return filled;
  }

  /** No credit waits for a data connection: the control connection stands in until one is open. */
  private Inlet choose(StreamLink tcp, Pull pull) {
    if (pull.buffer().remaining() < MIN_BULK) {
      return control;
    }
    var unused = tcp.rails(true);
    List<Inlet> open = data.stream().filter(inlet -> inlet.connection().isOpen()).toList();
    return open.isEmpty() ? control : open.get(Math.floorMod(pull.flow(), open.size()));
  }
}
