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

/** Keeps a set of rails to one peer open, each in a slot that belongs to one path. Thread-safe. */
final class RailPool {
  /** A link has two sets. */
  static final int MAX_SLOTS = ConnectMessage.MAX_SLOTS / 2;

  /** Ends, within the time to connect, with a rail that has passed its trial. */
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

  /** Waits only if no rail is open. Otherwise the missing ones open meanwhile. */
  CompletableFuture<List<Rail>> get(boolean bulk) {
    List<Rail> open = open();
    if (open.isEmpty()) {
      return firstRail();
    }
    for (int slot = 0; bulk && open.size() < wanted && slot < wanted; slot++) {
      if (!path(slot).backoff.isResting()) {
        var unused = slot(slot);
      }
    }
    return completedFuture(open);
  }

  /**
   * Tries one path, and if that fails or is slow, all the others at once. The caller waits for two
   * attempts at most, but a search that takes longer goes on, and a later call finds its rail.
   */
  private CompletableFuture<List<Rail>> firstRail() {
    int count = Math.min(paths.size(), MAX_SLOTS);
    int first =
        IntStream.range(0, count)
            .filter(slot -> !path(slot).backoff.isResting())
            .findFirst()
            .orElse(0);
    CompletableFuture<List<Rail>> result = new CompletableFuture<>();
    Consumer<VerbsRail> opened = rail -> result.complete(List.of(rail));
    CompletableFuture<Void> alone = slot(first).thenAccept(opened);
    CompletableFuture<Boolean> widen = new CompletableFuture<>();
    Futures.when(alone, done -> {}, error -> widen.complete(true));
    options
        .timers()
        .at(Deadline.after(options.connect().dividedBy(2)), alone, () -> widen.complete(true));
    Futures.always(
        widen.thenCompose(
            now ->
                Futures.all(
                    IntStream.range(0, count)
                        .mapToObj(slot -> slot == first ? alone : slot(slot).thenAccept(opened))
                        .toList())),
        () -> Futures.when(alone, done -> {}, result::completeExceptionally));

    Deadline deadline = Deadline.after(options.connect().multipliedBy(2));
    options
        .timers()
        .at(deadline, result, () -> result.completeExceptionally(silent(path(first).local)));
    return result;
  }

  static IOException silent(Port local) {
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
        search(slot, path, path.partners().iterator()),
        rail -> {
          restWhenBroken(rail, path);
          result.complete(rail);
        },
        error -> {
          path.backoff.failed();
          result.completeExceptionally(error);
        });
    return result;
  }

  /** Addresses do not always tell which ports share a fabric. Fails as its first attempt did. */
  private CompletableFuture<VerbsRail> search(
      int slot, FabricPath path, Iterator<Integer> partners) {
    Integer partner = partners.next();
    return opener
        .open(slot, path.local, partner)
        .thenApply(
            rail -> {
              path.reached(partner);
              return rail;
            })
        .exceptionallyCompose(
            error ->
                partners.hasNext()
                    ? search(slot, path, partners).exceptionallyCompose(next -> failedFuture(error))
                    : failedFuture(error));
  }

  private static void restWhenBroken(VerbsRail rail, FabricPath path) {
    Futures.when(
        rail.broken(),
        cause -> {
          // A stale key breaks the queue pair and says nothing against its path.
          if (!(cause instanceof StaleKeyException)) {
            path.backoff.failed();
          }
        },
        error -> {});
  }
}
