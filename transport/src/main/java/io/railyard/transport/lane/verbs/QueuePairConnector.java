package io.railyard.transport.lane.verbs;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Connects the queue pairs of one session. Each side opens an active queue pair when it first
 * reads, and the other side answers with a passive one, called its partner. An active queue pair
 * becomes a rail only after it passes a trial read. Thread-safe.
 */
final class QueuePairConnector implements AutoCloseable {
  private final List<Port> ports;
  private final VerbsLane.Options options;
  private final Peer peer;
  private final Map<Integer, QueuePair> partners = new ConcurrentHashMap<>();
  private final Set<QueuePair> pairs = ConcurrentHashMap.newKeySet();
  private final Map<Integer, CompletableFuture<ConnectMessage.End>> pendingOpens =
      new ConcurrentHashMap<>();
  private final AtomicInteger lastId = new AtomicInteger();
  private volatile boolean closed;

  QueuePairConnector(List<Port> ports, VerbsLane.Options options, Peer peer) {
    this.ports = ports;
    this.options = options;
    this.peer = peer;
  }

  /** See {@link RailPool.Opener}. */
  CompletableFuture<VerbsRail> open(int slot, Port local, int remote) {
    CompletableFuture<VerbsRail> result = new CompletableFuture<>();
    Deadline deadline = Deadline.after(options.attemptTimeout());
    options
        .timers()
        .at(deadline, result, () -> result.completeExceptionally(RailPool.noAnswerError(local)));
    Futures.when(
        Futures.on(options.slowCalls(), () -> create(local, true)),
        pair -> {
          Futures.when(result, rail -> {}, error -> pair.close(new IOException(error)));
          Futures.when(
              connect(pair, slot, remote), result::complete, result::completeExceptionally);
        },
        result::completeExceptionally);
    return result;
  }

  private CompletableFuture<VerbsRail> connect(QueuePair pair, int slot, int remote) {
    int id = lastId.incrementAndGet();
    CompletableFuture<ConnectMessage.End> answer = new CompletableFuture<>();
    pendingOpens.put(id, answer);
    Futures.always(answer, () -> pendingOpens.remove(id));
    Futures.when(pair.broken(), answer::completeExceptionally, error -> {});
    // Send nothing if this attempt has already been abandoned. Its Open message would make the peer
    // replace the partner of a newer attempt in the same slot.
    if (!answer.isDone()) {
      send(new ConnectMessage.Open(id, slot, remote, pair.end()));
    }
    return answer
        .thenCompose(
            theirs ->
                Futures.on(
                    options.slowCalls(),
                    () -> {
                      pair.connect(theirs, false);
                      return new VerbsRail(pair, theirs.port(), options.timers());
                    }))
        .thenCompose(rail -> rail.trial(peer.nonce()).thenApply(passed -> rail));
  }

  void onMessage(byte[] message) throws IOException {
    ConnectMessage decoded = ConnectMessage.decode(message);
    CompletableFuture<ConnectMessage.End> answer = pendingOpens.get(decoded.id());
    if (decoded instanceof ConnectMessage.Open open) {
      Futures.when(
          Futures.on(options.slowCalls(), () -> openPartner(open)),
          end -> send(new ConnectMessage.Opened(open.id(), end)),
          error -> send(new ConnectMessage.Refused(open.id(), Futures.describe(error))));
    } else if (answer != null && decoded instanceof ConnectMessage.Opened opened) {
      answer.complete(opened.end());
    } else if (answer != null && decoded instanceof ConnectMessage.Refused refused) {
      answer.completeExceptionally(
          new IOException("the peer could not connect: " + refused.reason()));
    }
  }

  private ConnectMessage.End openPartner(ConnectMessage.Open open) throws IOException {
    if (open.port() >= ports.size()) {
      throw new IOException("it has no port number " + open.port());
    }
    QueuePair pair = create(ports.get(open.port()), false);
    QueuePair replaced = partners.put(open.slot(), pair);
    if (replaced != null) {
      replaced.close(new IOException("it was replaced"));
    }
    pair.connect(open.end(), true);
    return pair.end();
  }

  private QueuePair create(Port port, boolean active) throws IOException {
    QueuePair pair = new QueuePair(port, active, options.slowCalls());
    pairs.add(pair);
    Futures.always(pair.broken(), () -> pairs.remove(pair));
    if (closed) {
      close();
    }
    return pair;
  }

  private void send(ConnectMessage message) {
    peer.send(new Frame.ToLane(LaneId.VERBS.toString(), message.encode()));
  }

  @Override
  public void close() {
    closed = true;
    pairs.forEach(pair -> pair.close(new IOException("the session has ended")));
  }
}
