package io.railyard.transport.session;

import io.railyard.transport.lease.Cargo;
import io.railyard.transport.transfer.Fault;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Network;
import io.railyard.transport.wire.UnansweredException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** Finds out whether anything still passes between here and a peer. */
final class Probe {
  private Probe() {}

  /** Takes the hold over. */
  static CompletableFuture<?> of(
      OutgoingSessions.Hold hold, Network timer, Destination peer, Duration limit) {
    long start = System.nanoTime();
    CompletableFuture<Boolean> alive = new CompletableFuture<>();
    Futures.always(alive, hold::close);
    Futures.when(hold.requester(), requester -> {}, alive::completeExceptionally);
    Requester requester =
        hold.requester().isDone() && !alive.isDone() ? hold.requester().join() : null;
    if (requester == null) {
      Futures.always(hold.accepted(), () -> alive.complete(true));
    } else {
      ping(requester, alive);
    }
    Runnable judge =
        () -> {
          Session session = requester == null ? null : requester.session();
          if (session != null && session.heardSince(start)) {
            alive.complete(true);
            return;
          }
          String why = "nothing came from %s for %d ms".formatted(peer, limit.toMillis());
          Fault silent =
              session == null
                  ? new Fault(Fault.Kind.UNREACHABLE, why, new UnansweredException(why))
                  : new Fault(Fault.Kind.TIMEOUT, why, null);
          if (alive.completeExceptionally(silent) && session != null) {
            session.close(silent);
          }
        };
    // In two halves, so that a pause of this process is not taken for the peer's silence.
    Duration half = limit.dividedBy(2);
    timer.at(Deadline.after(half), alive, () -> timer.at(Deadline.after(half), alive, judge));
    return alive;
  }

  /** A connection that breaks is no silence: whatever waits on it learns of that by itself. */
  private static void ping(Requester requester, CompletableFuture<Boolean> alive) {
    CompletableFuture<Arrival> pong = new CompletableFuture<>();
    Futures.when(pong, Arrival::close, error -> {});
    Futures.always(pong, () -> alive.complete(true));
    requester.send(Responder.PING, Cargo.of(new byte[0]), pong, () -> {});
  }
}
