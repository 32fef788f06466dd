package io.railyard.transport.lane.tcp;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.Payload;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The data connections of one session. Only the connecting side opens them, and both sides use
 * them.
 */
final class TcpLink implements StreamLink {
  private static final int MAX_CONNECTIONS = 64;

  private final Peer peer;
  private final TcpLane.Options options;
  private final List<TcpRail> rails = new CopyOnWriteArrayList<>();
  private CompletableFuture<?> opening = completedFuture(null);
  private Deadline nextAttempt = Deadline.after(Duration.ZERO);
  private boolean closed;

  TcpLink(Peer peer, TcpLane.Options options) {
    this.peer = peer;
    this.options = options;
  }

  @Override
  public boolean oneSided() {
    return false;
  }

  @Override
  public FileAccess fileAccess() {
    return FileAccess.OPEN;
  }

  @Override
  public boolean reaches(RemoteRegion region) {
    return region.key().has(LaneId.TCP.bit());
  }

  @Override
  public CompletableFuture<List<Rail>> rails(boolean bulk) {
    List<Rail> open = open();
    if (open.size() >= (bulk ? options.connections() : 1)) {
      return completedFuture(open);
    }
    CompletableFuture<?> attempt = openMore(open.size(), bulk ? options.connections() : 1);
    return attempt.handle(
        (done, error) -> {
          List<Rail> now = open();
          if (now.isEmpty()) {
            String why = error == null ? "it was closed at once" : Futures.describe(error);
            throw new CompletionException(new IOException("no data connection: " + why, error));
          }
          return now;
        });
  }

  private List<Rail> open() {
    return rails.stream().filter(TcpRail::isOpen).map(Rail.class::cast).toList();
  }

  private CompletableFuture<?> openMore(int have, int want) {
    CompletableFuture<Boolean> attempt = new CompletableFuture<>();
    synchronized (this) {
      // After a failed attempt, the connections that do work are used without waiting each time.
      if (!opening.isDone() || closed || (have > 0 && !nextAttempt.passed())) {
        return opening;
      }
      opening = attempt;
    }
    if (peer.isConnectingSide()) {
      Futures.when(
          Futures.all(IntStream.range(have, want).mapToObj(i -> peer.connectData()).toList()),
          done -> attempt.complete(true),
          error -> fail(attempt, error));
    } else {
      peer.send(new Frame.MoreConnections());
      Deadline deadline = Deadline.after(options.connect());
      options
          .network()
          .at(
              deadline,
              attempt,
              () -> fail(attempt, new IOException("the peer opened none within " + deadline)));
    }
    return attempt;
  }

  private void fail(CompletableFuture<?> attempt, Throwable error) {
    pauseAttempts();
    attempt.completeExceptionally(error);
  }

  private synchronized void pauseAttempts() {
    nextAttempt = Deadline.after(options.connect());
  }

  @Override
  public void attach(Connection connection, Function<String, SessionEnd> session)
      throws ProtocolException {
    TcpRail rail;
    CompletableFuture<?> attempt;
    synchronized (this) {
      if (closed) {
        connection.close(new IOException("the session has ended"));
        return;
      }
      Set<String> taken = open().stream().map(Rail::name).collect(Collectors.toSet());
      String name =
          IntStream.range(0, MAX_CONNECTIONS)
              .mapToObj(Integer::toString)
              .filter(number -> !taken.contains(number))
              .findFirst()
              .orElseThrow(() -> new ProtocolException("too many data connections"));
      rail = new TcpRail(name, connection, session.apply(name), peer, options);
      rails.add(rail);
      attempt = opening;
    }
    connection.receiveWith(rail::onFrame);
    Futures.always(connection.closed(), () -> rails.remove(rail));
    if (!peer.isConnectingSide()) {
      // The connecting side chooses how many connections to open, so stop waiting at the first.
      pauseAttempts();
      attempt.complete(null);
    }
  }

  @Override
  public int connections() {
    return rails.size();
  }

  @Override
  public void push(Connection connection, long requestId, Payload payload, Runnable done) {
    new PendingWrite(connection, options, done).push(requestId, payload);
  }

  @Override
  public void close() {
    IOException ended = new IOException("the session has ended");
    CompletableFuture<?> attempt;
    synchronized (this) {
      closed = true;
      attempt = opening;
    }
    rails.forEach(rail -> rail.close(ended));
    attempt.completeExceptionally(ended);
  }
}
