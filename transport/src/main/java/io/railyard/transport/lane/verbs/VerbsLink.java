package io.railyard.transport.lane.verbs;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.lane.StaleKeyException;
import io.railyard.transport.lane.Trial;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The queue pairs to one peer. Each side opens its own when it first reads, and makes partners for
 * the other's. A queue pair becomes a rail only after a trial read through it.
 */
final class VerbsLink implements Link {
  /** One of our ports, and the peer's port that suits it. */
  private static final class Path {
    final Port local;
    final int remote;
    volatile Deadline restUntil = Deadline.after(Duration.ZERO);

    Path(Port local, int remote) {
      this.local = local;
      this.remote = remote;
    }
  }

  private final VerbsLane lane;
  private final VerbsLane.Options options;
  private final Peer peer;
  private final int peerDevices;
  private final List<Path> paths = new ArrayList<>();
  private final Map<Integer, CompletableFuture<VerbsRail>> slots = new HashMap<>();
  private final Map<Integer, QueuePair> partners = new ConcurrentHashMap<>();
  private final Set<QueuePair> pairs = ConcurrentHashMap.newKeySet();
  private final Map<Integer, CompletableFuture<Wiring.End>> asked = new ConcurrentHashMap<>();
  private final AtomicInteger lastId = new AtomicInteger();
  private volatile boolean closed;

  /** {@code turn} differs from link to link, so that few connections still use every port. */
  VerbsLink(VerbsLane lane, Peer peer, List<PortAddress> theirs, int turn) throws IOException {
    this.lane = lane;
    this.options = lane.options();
    this.peer = peer;
    this.peerDevices = 1 + theirs.stream().mapToInt(PortAddress::device).max().orElse(0);
    for (int i = 0; i < lane.ports().size(); i++) {
      int remote = lane.addresses().get(i).partner(i, theirs);
      if (remote >= 0) {
        paths.add(new Path(lane.ports().get(i), remote));
      }
    }
    if (paths.isEmpty()) {
      throw new IOException("the peer's RDMA ports are on another kind of network");
    }
    Collections.rotate(paths, -turn);
  }

  @Override
  public boolean reaches(RemoteRegion region) {
    return Pins.covers(region, peerDevices);
  }

  @Override
  public boolean accepts(Region local) {
    return local.registration(LaneId.VERBS.bit()) != null;
  }

  @Override
  public FileAccess fileAccess() {
    return FileAccess.PINNED;
  }

  /** Waits only if no rail is open. Otherwise the missing ones open meanwhile. */
  @Override
  public CompletableFuture<List<Rail>> rails(boolean bulk) {
    List<Rail> open = open();
    if (open.isEmpty()) {
      return firstRail();
    }
    for (int slot = 0;
        bulk && open.size() < options.connections() && slot < options.connections();
        slot++) {
      if (path(slot).restUntil.passed()) {
        var unused = slot(slot);
      }
    }
    return completedFuture(open);
  }

  /** Tries one path, and if that fails, all the others at once. */
  private CompletableFuture<List<Rail>> firstRail() {
    int count = Math.min(paths.size(), Wiring.MAX_SLOTS);
    int first =
        IntStream.range(0, count)
            .filter(slot -> path(slot).restUntil.passed())
            .findFirst()
            .orElse(0);
    CompletableFuture<List<Rail>> result = new CompletableFuture<>();
    Consumer<VerbsRail> opened = rail -> result.complete(List.of(rail));
    Futures.when(
        slot(first),
        opened,
        error -> {
          List<CompletableFuture<VerbsRail>> others =
              IntStream.range(0, count).filter(slot -> slot != first).mapToObj(this::slot).toList();
          Futures.always(
              Futures.all(others.stream().map(other -> other.thenAccept(opened)).toList()),
              () -> result.completeExceptionally(error));
        });
    return result;
  }

  private Path path(int slot) {
    return paths.get(slot % paths.size());
  }

  private synchronized List<Rail> open() {
    return slots.values().stream()
        .filter(slot -> slot.isDone() && isLive(slot))
        .<Rail>map(CompletableFuture::join)
        .toList();
  }

  private static boolean isLive(CompletableFuture<VerbsRail> slot) {
    return !slot.isDone() || (!slot.isCompletedExceptionally() && slot.join().isOpen());
  }

  /** The rail in a slot, opened now if it is neither open nor opening. */
  private CompletableFuture<VerbsRail> slot(int slot) {
    CompletableFuture<VerbsRail> result = new CompletableFuture<>();
    synchronized (this) {
      CompletableFuture<VerbsRail> known = slots.get(slot);
      if (known != null && isLive(known)) {
        return known;
      }
      slots.put(slot, result);
    }
    Path path = path(slot);
    Deadline deadline = Deadline.after(options.connect());
    Consumer<Throwable> fail =
        error -> {
          path.restUntil = Deadline.after(options.rest());
          result.completeExceptionally(error);
        };
    options
        .timers()
        .at(
            deadline,
            result,
            () -> fail.accept(new IOException(path.local + " did not connect within " + deadline)));
    Futures.when(
        Futures.on(
            options.slowCalls(), () -> track(new QueuePair(path.local, true, options.slowCalls()))),
        pair -> {
          Futures.when(
              result,
              rail -> restWhenBroken(pair, path),
              error -> pair.close(new IOException(error)));
          Futures.when(connect(pair, slot, path, deadline), result::complete, fail);
        },
        fail);
    return result;
  }

  private void restWhenBroken(QueuePair pair, Path path) {
    Futures.when(
        pair.broken(),
        cause -> {
          // A stale key breaks the queue pair and says nothing against its path.
          if (!(cause instanceof StaleKeyException)) {
            path.restUntil = Deadline.after(options.rest());
          }
        },
        error -> {});
  }

  private CompletableFuture<VerbsRail> connect(
      QueuePair pair, int slot, Path path, Deadline deadline) {
    int id = lastId.incrementAndGet();
    CompletableFuture<Wiring.End> answer = new CompletableFuture<>();
    asked.put(id, answer);
    Futures.always(answer, () -> asked.remove(id));
    Futures.when(pair.broken(), answer::completeExceptionally, error -> {});
    send(new Wiring.Open(id, slot, path.remote, pair.end()));
    return answer
        .thenCompose(
            theirs ->
                Futures.on(
                    options.slowCalls(),
                    () -> {
                      pair.connect(theirs, false);
                      return new VerbsRail(pair, theirs.port(), options.timers());
                    }))
        .thenCompose(rail -> Trial.through(rail, peer.nonce(), deadline).thenApply(passed -> rail));
  }

  @Override
  public void onMessage(byte[] message) throws IOException {
    Wiring wiring = Wiring.decode(message);
    CompletableFuture<Wiring.End> answer = asked.get(wiring.id());
    if (wiring instanceof Wiring.Open open) {
      Futures.when(
          Futures.on(options.slowCalls(), () -> partner(open)),
          end -> send(new Wiring.Opened(open.id(), end)),
          error -> send(new Wiring.Refused(open.id(), Futures.describe(error))));
    } else if (answer != null && wiring instanceof Wiring.Opened opened) {
      answer.complete(opened.end());
    } else if (answer != null && wiring instanceof Wiring.Refused refused) {
      answer.completeExceptionally(
          new IOException("the peer could not connect: " + refused.reason()));
    }
  }

  private Wiring.End partner(Wiring.Open open) throws IOException {
    if (open.port() >= lane.ports().size()) {
      throw new IOException("it has no port number " + open.port());
    }
    QueuePair pair =
        track(new QueuePair(lane.ports().get(open.port()), false, options.slowCalls()));
    QueuePair replaced = partners.put(open.slot(), pair);
    if (replaced != null) {
      replaced.close(new IOException("it was replaced"));
    }
    pair.connect(open.end(), true);
    return pair.end();
  }

  private QueuePair track(QueuePair pair) {
    pairs.add(pair);
    Futures.always(pair.broken(), () -> pairs.remove(pair));
    if (closed) {
      close();
    }
    return pair;
  }

  private void send(Wiring wiring) {
    peer.send(new Frame.ToLane(LaneId.VERBS.toString(), wiring.encode()));
  }

  @Override
  public void close() {
    closed = true;
    pairs.forEach(pair -> pair.close(new IOException("the session has ended")));
  }
}
