package io.railyard.transport.lane.verbs;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.lane.Rail;
import io.railyard.transport.lane.StaleKeyException;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Keeps rails to one peer open. Each rail has a numbered slot, and the slots are assigned to the
 * paths in rotation. Thread-safe.
 */
final class RailPool {
  /** Half of a session's slots, because host reads and GPU reads have a pool each. */
  static final int MAX_SLOTS = ConnectMessage.MAX_SLOTS / 2;

  /** Opens a rail and runs its trial read. The future completes within the attempt timeout. */
  interface Opener {
    CompletableFuture<VerbsRail> open(int slot, Port local, int remote);
  }

  private final List<FabricPath> paths;
  private final VerbsLane.Options options;
  private final int wanted;
  private final Opener opener;
  private final Map<Integer, CompletableFuture<VerbsRail>> slots = new HashMap<>();

  RailPool(List<FabricPath> paths, VerbsLane.Options options, Opener opener) {
    this.paths = paths;
    this.options = options;
    this.wanted = Math.min(options.connections(), MAX_SLOTS);
    this.opener = opener;
  }

  /**
   * Returns the open rails, and waits only if there is none. With {@code bulk}, it also starts to
   * open the missing rails in the background.
   */
  CompletableFuture<List<Rail>> get(boolean bulk) {
    List<Rail> open = open();
    if (open.isEmpty()) {
      return firstRail();
    }
    for (int slot = 0; bulk && open.size() < wanted && slot < wanted; slot++) {
      if (!path(slot).backoff.isPaused()) {
        var unused = slot(slot);
      }
    }
    return completedFuture(open);
  }

  /**
   * Tries one path, and if that fails or is slow, all the others at once. The result fails after
   * twice the attempt timeout, but the attempts continue, and a later call can use a rail that they
   * open.
   */
  private CompletableFuture<List<Rail>> firstRail() {
    int count = Math.min(paths.size(), MAX_SLOTS);
    int first =
        IntStream.range(0, count)
            .filter(slot -> !path(slot).backoff.isPaused())
            .findFirst()
            .orElse(0);
    CompletableFuture<List<Rail>> result = new CompletableFuture<>();
    Consumer<VerbsRail> opened = rail -> result.complete(List.of(rail));
    CompletableFuture<Void> firstAttempt = slot(first).thenAccept(opened);
    CompletableFuture<Boolean> tryAllPaths = new CompletableFuture<>();
    Futures.when(firstAttempt, done -> {}, error -> tryAllPaths.complete(true));
    options
        .timers()
        .at(
            Deadline.after(options.attemptTimeout().dividedBy(2)),
            firstAttempt,
            () -> tryAllPaths.complete(true));
    Futures.always(
        tryAllPaths.thenCompose(
            now ->
                Futures.all(
                    IntStream.range(0, count)
                        .mapToObj(
                            slot -> slot == first ? firstAttempt : slot(slot).thenAccept(opened))
                        .toList())),
        () -> Futures.when(firstAttempt, done -> {}, result::completeExceptionally));

    Deadline deadline = Deadline.after(options.attemptTimeout().multipliedBy(2));
    options
        .timers()
        .at(deadline, result, () -> result.completeExceptionally(noAnswerError(path(first).local)));
    return result;
  }

  static IOException noAnswerError(Port local) {
    return new IOException(local + " is up, but no answer from the peer came through it");
  }

  private FabricPath path(int slot) {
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
    FabricPath path = path(slot);
    Futures.when(
        search(slot, path, path.peerPorts().iterator()),
        rail -> {
          backOffWhenBroken(rail, path);
          result.complete(rail);
        },
        error -> {
          path.backoff.failed();
          result.completeExceptionally(error);
        });
    return result;
  }

  /**
   * Tries the peer's ports in turn, because addresses do not always show which ports share a
   * fabric. If all attempts fail, reports the first error.
   */
  private CompletableFuture<VerbsRail> search(
      int slot, FabricPath path, Iterator<Integer> peerPorts) {
    Integer peerPort = peerPorts.next();
    return opener
        .open(slot, path.local, peerPort)
        .thenApply(
            rail -> {
              path.markReached(peerPort);
              return rail;
            })
        .exceptionallyCompose(
            error ->
                peerPorts.hasNext()
                    ? search(slot, path, peerPorts)
                        .exceptionallyCompose(next -> failedFuture(error))
                    : failedFuture(error));
  }

  private static void backOffWhenBroken(VerbsRail rail, FabricPath path) {
    Futures.when(
        rail.broken(),
        cause -> {
          // A stale key breaks the queue pair, but does not mean that the path is faulty.
          if (!(cause instanceof StaleKeyException)) {
            path.backoff.failed();
          }
        },
        error -> {});
  }
}
