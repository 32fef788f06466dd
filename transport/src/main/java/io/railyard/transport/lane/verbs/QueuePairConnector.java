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
 * Connects the queue pairs of one session. Each side opens its own when it first reads, and makes
 * partners for the other's. A queue pair becomes a rail only after a trial read. Thread-safe.
 */
final class QueuePairConnector implements AutoCloseable {
  private final List<Port> ports;
  private final VerbsLane.Options options;
  private final Peer peer;
  private final Map<Integer, QueuePair> partners = new ConcurrentHashMap<>();
  private final Set<QueuePair> pairs = ConcurrentHashMap.newKeySet();
  private final Map<Integer, CompletableFuture<ConnectMessage.End>> asked =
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
    Deadline deadline = Deadline.after(options.connect());
    options
        .timers()
        .at(deadline, result, () -> result.completeExceptionally(RailPool.silent(local)));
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
    asked.put(id, answer);
    Futures.always(answer, () -> asked.remove(id));
    Futures.when(pair.broken(), answer::completeExceptionally, error -> {});
    // An attempt that was given up must not replace the partner of the next one in its slot.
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
    ConnectMessage wiring = ConnectMessage.decode(message);
    CompletableFuture<ConnectMessage.End> answer = asked.get(wiring.id());
    if (wiring instanceof ConnectMessage.Open open) {
      Futures.when(
          Futures.on(options.slowCalls(), () -> partner(open)),
          end -> send(new ConnectMessage.Opened(open.id(), end)),
          error -> send(new ConnectMessage.Refused(open.id(), Futures.describe(error))));
    } else if (answer != null && wiring instanceof ConnectMessage.Opened opened) {
      answer.complete(opened.end());
    } else if (answer != null && wiring instanceof ConnectMessage.Refused refused) {
      answer.completeExceptionally(
          new IOException("the peer could not connect: " + refused.reason()));
    }
  }

  private ConnectMessage.End partner(ConnectMessage.Open open) throws IOException {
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

  private void send(ConnectMessage wiring) {
    peer.send(new Frame.ToLane(LaneId.VERBS.toString(), wiring.encode()));
  }

  @Override
  public void close() {
    closed = true;
    pairs.forEach(pair -> pair.close(new IOException("the session has ended")));
  }
}
