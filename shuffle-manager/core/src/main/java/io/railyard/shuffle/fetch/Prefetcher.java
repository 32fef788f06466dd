package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one reader supplied with chunks. Its monitor guards the feeds, and nothing that may block
 * or call back runs under it. One thread calls {@link #next}; any may close.
 */
final class Prefetcher implements AutoCloseable, CreditScheduler.Orders {
  private static final Duration WATCH_INTERVAL = Duration.ofMillis(250);

  private final BlockFetcher fetcher;
  private final FetchObserver observer;
  private final CreditScheduler feeds;
  private final BackupSource backup;
  private final Queue<Runnable> errands = new ArrayDeque<>();
  private boolean runningErrands;
  private @Nullable Throwable failure;
  private boolean closed;
  private boolean awake;

  // The reading thread's own.
  private Deadline nextWatch = Deadline.after(CreditScheduler.QUIET);
  private @Nullable Remainder remainder;
  private final AbsentOwners absent = new AbsentOwners();

  Prefetcher(BlockFetcher fetcher, FetchObserver observer) {
    this.fetcher = fetcher;
    this.observer = observer;
    feeds = new CreditScheduler(fetcher.allowance(), this);
    backup = new BackupSource(fetcher.allowance(), this::wakeReader);
  }

  void start(List<BlockCursor> cursors) {
    change(() -> cursors.forEach(this::add));
    wake();
  }

  private void add(BlockCursor cursor) {
    IOException absence = cursor.owner().absence();
    if (absence == null) {
      feeds.add(fetcher.feed(cursor, this::fail));
    } else {
      BackupSource.Orphan orphan = new BackupSource.Orphan(cursor, absence, /* fatal= */ false);
      backup.add(orphan);
      PeerHealth.Contact contact = fetcher.contact(cursor.owner());
      if (contact != null) {
        absent.watch(orphan, contact);
      }
    }
  }

  private synchronized void wakeReader() {
    notifyAll();
  }

  void wake() {
    change(
        () -> {
          if (!awake && !closed) {
            awake = true;
            fetcher.allowance().join();
          }
        });
  }

  /** Drops what has arrived. Credits that are out give their buffers back when they end. */
  synchronized void rest() {
    if (awake) {
      awake = false;
      fetcher.allowance().leave();
      feeds.dropUnread();
      backup.dropUnread();
    }
  }

  /** The next chunk, verified, or null after the last. The caller releases the one before first. */
  @Nullable Delivery next() throws IOException {
    Deadline patience = Deadline.after(fetcher.patience());
    while (true) {
      watchQuietOwners();
      PeerFetch feed;
      boolean fromBackup;
      synchronized (this) {
        checkUsable();
        if (feeds.isEmpty() && backup.isEmpty()) {
          return null;
        }
        backup.fill();
        // The backup is the slowest, so what has come from it makes room for more at once.
        fromBackup = !feeds.hasOpen() && backup.isReady();
        feed = fromBackup || backup.isOpen() ? null : feeds.next();
        if (feed == null && !fromBackup) {
          await(patience);
        }
      }
      Delivery stored = fromBackup ? readBackup() : null;
      if (stored != null) {
        return announce(stored);
      }
      Delivery chunk = feed == null ? null : read(feed);
      if (chunk != null) {
        return deliver(requireNonNull(feed), chunk);
      }
      change(() -> {});
    }
  }

  /** Returns null when the caller should look again. */
  private @Nullable Delivery read(PeerFetch feed) throws IOException {
    Delivery chunk;
    IOException givenUp;
    synchronized (this) {
      checkUsable();
      givenUp = feed.givenUp();
      if (givenUp != null && !feeds.isOpen(feed) && !feed.hasWholeBlock()) {
        feed.dropUnread();
      }
      chunk = feed.take();
    }
    if (chunk != null) {
      return verified(feed, chunk);
    }
    if (givenUp == null) {
      copyLocal(feed);
    } else if (feed.owner().backup() == null) {
      return leaveToEngine(feed.cursor(), givenUp, () -> feeds.remove(feed));
    } else {
      BackupSource.Orphan orphan =
          new BackupSource.Orphan(feed.cursor(), givenUp, feed.isAtFault());
      change(
          () -> {
            feeds.remove(feed);
            backup.add(orphan);
          });
      if (!feed.isAtFault() && !feed.owner().isLocal() && feed.contact().absence() != null) {
        absent.watch(orphan, feed.contact());
      }
      observer.turnedToBackup(feed.owner(), givenUp);
    }
    return null;
  }

  /** Returns null when the caller should look again. */
  private @Nullable Delivery readBackup() throws IOException {
    BackupSource.Orphan orphan;
    synchronized (this) {
      checkUsable();
      orphan = backup.first();
      Delivery chunk = backup.take();
      if (chunk != null) {
        backup.fill();
        return chunk;
      }
    }
    IOException why = requireNonNull(orphan.failure);
    if (orphan.fatal) {
      orphan.cause.addSuppressed(why);
      throw orphan.cause;
    }
    String both = Futures.describe(orphan.cause) + ", and " + why.getMessage();
    return leaveToEngine(orphan.cursor, new IOException(both, why), () -> backup.remove(orphan));
  }

  private @Nullable Delivery verified(PeerFetch feed, Delivery chunk) {
    try {
      chunk.part().verify(feed.owner());
      return chunk;
    } catch (PieceGroup.CorruptException e) {
      chunk.release();
      change(() -> feed.corrupt(chunk, e));
      return null;
    }
  }

  private Delivery deliver(PeerFetch feed, Delivery chunk) {
    change(
        () -> {
          feed.verified();
          feeds.reading(feed, chunk);
        });
    return announce(chunk);
  }

  private Delivery announce(Delivery chunk) {
    PieceGroup part = chunk.part();
    observer.delivered(chunk.owner(), chunk.lane(), part.bytes().limit(), part.blockEnds().length);
    if (chunk.nanos() > 0) {
      observer.answered(chunk.owner(), chunk.nanos());
    }
    return chunk;
  }

  private void copyLocal(PeerFetch feed) throws IOException {
    PendingChunk grant;
    synchronized (this) {
      checkUsable();
      grant = feeds.grantAnyway(feed);
    }
    try {
      PendingChunk.Answer answer = grant.copy(fetcher.local());
      change(() -> feed.answered(answer));
    } catch (IOException | RuntimeException | Error e) {
      change(() -> feed.unanswered(grant, e));
    }
  }

  /** Returns a chunk while the reader is inside one of the owner's blocks. */
  private @Nullable Delivery leaveToEngine(BlockCursor cursor, IOException cause, Runnable forget)
      throws FetchException {
    if (cursor.place().offset() > 0) {
      Remainder rest = remainder != null ? remainder : new Remainder(cursor, cause);
      Delivery chunk = rest.next(observer);
      remainder = chunk.part().endsMidBlock() ? rest : null;
      return chunk;
    }
    change(forget);
    if (!cursor.isDone()) {
      List<OwnerBlocks> heirs = observer.unreachable(cursor.owner(), cursor.place().block(), cause);
      change(() -> heirs.forEach(heir -> add(cursor.over(heir))));
    }
    return null;
  }

  @SuppressWarnings("WaitNotInLoop") // The loop is the caller's.
  private synchronized void await(Deadline patience) throws IOException {
    observer.checkCancelled();
    if (patience.passed()) {
      throw new IOException("no block came for " + patience);
    }
    if (!backup.isOpen()) {
      feeds.overdraw();
    }
    if (!errands.isEmpty() && !runningErrands) {
      return;
    }
    long start = System.nanoTime();
    try {
      NANOSECONDS.timedWait(this, CreditScheduler.SLOW_TO_CONNECT.toNanos());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for blocks");
    } finally {
      observer.waited(System.nanoTime() - start);
    }
  }

  /** Probes quiet owners, asks the engine about them, and returns to those that are back. */
  private void watchQuietOwners() {
    if (!nextWatch.passed()) {
      return;
    }
    nextWatch = Deadline.after(WATCH_INTERVAL);
    absent.takeReturned().forEach(orphan -> change(() -> returnToOwner(orphan)));
    long now = System.nanoTime();
    List<PeerFetch> quiet;
    synchronized (this) {
      quiet =
          feeds.active().stream()
              .filter(f -> f.quietNanos(now) >= CreditScheduler.QUIET.toNanos())
              .toList();
    }
    for (PeerFetch feed : quiet) {
      feed.contact().probe();
      IOException cause =
          observer.hasLeft(feed.owner())
              ? new IOException("it has left")
              : feed.contact().absence();
      if (cause != null) {
        change(() -> feed.giveUp(cause));
      }
    }
  }

  private void returnToOwner(BackupSource.Orphan orphan) {
    if (backup.withdraw(orphan)) {
      feeds.resume(fetcher.feed(orphan.cursor, this::fail));
    }
  }

  @Override
  public void connect(PeerFetch feed) {
    errands.add(
        () -> {
          PeerHealth.Contact contact = feed.contact();
          IOException absence = contact.absence();
          if (absence != null) {
            change(() -> feed.giveUp(absence));
            return;
          }
          Futures.when(
              contact.connect(),
              terms -> change(() -> feed.connected(terms)),
              error -> {
                contact.failed(error);
                change(() -> feed.notConnected(error));
              });
        });
  }

  @Override
  public void send(PeerFetch feed, PendingChunk grant) {
    errands.add(
        () ->
            Futures.when(
                grant.send(feed.contact().source),
                answer -> change(() -> feed.answered(answer)),
                error -> {
                  feed.contact().failed(error);
                  change(() -> feed.unanswered(grant, error));
                }));
  }

  @Override
  public void wake(PeerFetch feed, Deadline moment) {
    errands.add(() -> feed.contact().source.at(moment, () -> change(() -> {})));
  }

  /**
   * Changes the feeds under the lock, and then sends what follows from that. One thread sends at a
   * time, so that futures which end at once do not nest.
   */
  private void change(Runnable edit) {
    synchronized (this) {
      guarded(
          () -> {
            edit.run();
            if (awake && failure == null) {
              feeds.fill();
              backup.fill();
            }
          });
      notifyAll();
      if (runningErrands || errands.isEmpty()) {
        return;
      }
      runningErrands = true;
    }
    for (Runnable errand = nextErrand(); errand != null; errand = nextErrand()) {
      guarded(errand);
    }
  }

  private synchronized @Nullable Runnable nextErrand() {
    runningErrands = !errands.isEmpty();
    return errands.poll();
  }

  /** A fault on one of the transport's threads must reach the reader, or it would wait on. */
  private void guarded(Runnable work) {
    try {
      work.run();
    } catch (RuntimeException | Error e) {
      fail(e);
    }
  }

  private synchronized void fail(Throwable error) {
    failure = failure != null ? failure : error;
    notifyAll();
  }

  private synchronized void checkUsable() throws IOException {
    if (closed) {
      throw new InterruptedIOException("the stream of blocks is closed");
    }
    if (failure instanceof Error error) {
      throw error;
    }
    if (failure != null) {
      throw failure instanceof IOException known ? known : new IOException(failure);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    rest();
    notifyAll();
  }
}
