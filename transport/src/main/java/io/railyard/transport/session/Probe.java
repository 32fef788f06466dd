package io.railyard.transport.session;

import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.TransportException;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.Network;
import io.railyard.transport.wire.UnansweredException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** Tests whether a peer is still reachable. */
public final class Probe {
  private Probe() {}

  /** Closes the hold when the probe ends. */
  public static CompletableFuture<?> of(
      OutgoingSessions.Hold hold, Network timer, WorkerAddress peer, Duration limit) {
    long start = System.nanoTime();
    CompletableFuture<Boolean> alive = new CompletableFuture<>();
    Futures.always(alive, hold::close);
    Futures.when(hold.session(), session -> {}, alive::completeExceptionally);
    Session session = hold.session().isDone() && !alive.isDone() ? hold.session().join() : null;
    if (session == null) {
      Futures.always(hold.accepted(), () -> alive.complete(true));
    } else {
      ping(session, alive);
    }
    Runnable decide =
        () -> {
          if (session != null && session.heardSince(start)) {
            alive.complete(true);
            return;
          }
          String why = "nothing came from %s for %d ms".formatted(peer, limit.toMillis());
          TransportException silent =
              session == null
                  ? new TransportException(
                      TransportException.Reason.UNREACHABLE, why, new UnansweredException(why))
                  : new TransportException(TransportException.Reason.TIMEOUT, why, null);
          if (alive.completeExceptionally(silent) && session != null) {
            session.close(silent);
          }
        };
    // Wait in two halves, so that a pause of this process is not mistaken for the peer's silence.
    Duration half = limit.dividedBy(2);
    timer.at(Deadline.after(half), alive, () -> timer.at(Deadline.after(half), alive, decide));
    return alive;
  }

  /**
   * The probe also succeeds if the connection breaks, because its requests then fail by themselves.
   */
  private static void ping(Session session, CompletableFuture<Boolean> alive) {
    CompletableFuture<Message> pong = new CompletableFuture<>();
    Futures.when(pong, Message::close, error -> {});
    Futures.always(pong, () -> alive.complete(true));
    session
        .controlRequests()
        .send(Frame.Request.PING, Payload.of(new byte[0]), pong, () -> {}, () -> {});
  }
}
