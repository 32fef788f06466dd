package io.railyard.shuffle.fetch;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.failover.Decision;
import io.railyard.shuffle.fetch.failover.FailoverPolicy;
import io.railyard.shuffle.fetch.lane.LaneSource;
import io.railyard.shuffle.fetch.source.BackupSource;
import io.railyard.shuffle.fetch.source.BlockSource;
import io.railyard.shuffle.fetch.source.Delivery;
import io.railyard.shuffle.fetch.source.EngineSource;
import io.railyard.shuffle.fetch.source.OwnerFetch;
import io.railyard.transport.util.Deadline;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one reader supplied with bytes. It gives each owner's blocks to the source that the {@link
 * FailoverPolicy} chooses, and moves them on when that source gives up. One thread calls {@link
 * #next}, and any thread may suspend or close it.
 */
final class Prefetcher implements AutoCloseable, BlockSource.Listener {
  /** The longest wait between two looks at the sources, and at the task's cancellation. */
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  private static final Duration HEALTH_CHECK_INTERVAL = Duration.ofMillis(250);

  private enum State {
    SUSPENDED,
    FETCHING,
    CLOSED
  }

  private final BlockFetcher fetcher;
  private final FailoverPolicy policy;
  private final FetchObserver observer;
  private final LaneSource lanes;
  private final BackupSource backup;
  private final EngineSource engine;

  @GuardedBy("this")
  private State state = State.SUSPENDED;

  @GuardedBy("this")
  private @Nullable Throwable failure;

  @GuardedBy("this")
  private boolean woken;

  // Only the reader's thread uses these.
  private final List<OwnerFetch> awaitingOwner = new ArrayList<>();
  private Deadline nextHealthCheck = Deadline.after(HEALTH_CHECK_INTERVAL);

  /** The source of the block that the reader is inside. */
  private @Nullable BlockSource open;

  Prefetcher(BlockFetcher fetcher, FetchObserver observer) {
    this.fetcher = fetcher;
    this.policy = fetcher.policy();
    this.observer = observer;
    lanes = fetcher.newLaneSource(this);
    backup = new BackupSource(fetcher.budget(), policy, this);
    engine = new EngineSource(observer::engineFetcher);
  }

  /** Gives an owner's blocks to their first source. */
  void add(BlockCursor cursor) {
    OwnerFetch fetch =
        new OwnerFetch(cursor, fetcher.newRetryState(cursor.owner()), observer.statusOf(cursor));
    follow(fetch, policy.firstSource(fetch.retries(), fetch.status()));
  }

  private void follow(OwnerFetch fetch, Decision decision) {
    BlockCursor cursor = fetch.cursor();
    if (decision instanceof Decision.Use use) {
      if (use.cause() != null) {
        observer.failedOver(fetch.owner(), use.source(), use.cause());
      }
      if (use.source() == Decision.Source.BACKUP
          && policy.mayReturnToOwner(fetch.retries(), cursor.place())) {
        awaitingOwner.add(fetch);
      }
      assign(
          fetch,
          switch (use.source()) {
            case LANE -> lanes;
            case BACKUP -> backup;
            case ENGINE -> engine;
          });
    } else if (decision instanceof Decision.Relocate moved) {
      List<BlockCursor> cursors = moved.owners().stream().map(cursor::over).toList();
      // A block has the same bytes wherever it lies, so a half-read one goes on at its offset.
      cursors
          .get(0)
          .moveTo(new BlockCursor.Place(0, cursor.place().offset(), cursor.place().blockLength()));
      cursors.forEach(this::add);
    } else if (decision instanceof Decision.FailFetch lost) {
      onError(
          new FetchException(fetch.owner(), cursor.place().block(), lost.reason(), lost.cause()));
    } else {
      onError(((Decision.Throw) decision).error());
    }
  }

  private void assign(OwnerFetch fetch, BlockSource source) {
    open = fetch.cursor().isInsideBlock() ? source : open;
    source.fetch(fetch);
  }

  /** The next bytes, or null after the last. The caller releases the previous delivery first. */
  @Nullable Delivery next() throws IOException {
    Deadline stall = Deadline.after(fetcher.stallTimeout());
    while (true) {
      checkUsable();
      if (nextHealthCheck.passed()) {
        checkOwners();
      }
      // The backup is the slowest source, so its bytes are read first, to make room for more.
      List<BlockSource> sources =
          open != null
              ? List.of(open)
              : backup.isEmpty() && lanes.isEmpty() ? List.of(engine) : List.of(backup, lanes);
      if (open == null && sources.stream().allMatch(BlockSource::isEmpty)) {
        checkUsable();
        return null;
      }
      BlockSource.Result result = null;
      BlockSource source = engine;
      for (int i = 0; result == null && i < sources.size(); i++) {
        source = sources.get(i);
        result = source.poll();
      }
      if (result instanceof Delivery delivery) {
        open = delivery.endsMidBlock() ? source : null;
        report(delivery);
        return delivery;
      }
      if (result instanceof BlockSource.GaveUp gaveUp) {
        failOver(source, gaveUp.fetch(), gaveUp.cause());
      } else {
        sources.forEach(BlockSource::onReaderIdle);
        await(stall);
      }
    }
  }

  private void report(Delivery delivery) {
    observer.delivered(
        delivery.owner(), delivery.lane(), delivery.bytes().limit(), delivery.blockEnds().length);
    if (delivery.nanos() > 0) {
      observer.answered(delivery.owner(), delivery.nanos());
    }
  }

  private void failOver(BlockSource from, OwnerFetch fetch, Throwable cause) {
    follow(
        fetch,
        from == backup
            ? policy.afterBackupFailed(fetch.retries(), cause, fetch.status())
            : policy.afterOwnerFailed(fetch.retries(), cause, fetch.status()));
  }

  /**
   * Gives up on silent owners that are gone, and returns from the backup to owners that answer
   * again, because the backup is slower, bills each request and may hang.
   */
  private void checkOwners() {
    nextHealthCheck = Deadline.after(HEALTH_CHECK_INTERVAL);
    lanes.checkSilentOwners();
    for (var each = awaitingOwner.iterator(); each.hasNext(); ) {
      OwnerFetch fetch = each.next();
      if (policy.whySkipOwner(fetch.retries()) == null) {
        each.remove();
        if (backup.withdraw(fetch)) {
          policy.onReturnedToOwner(fetch.retries(), fetch.cursor().place());
          assign(fetch, lanes);
        }
      }
    }
  }

  @SuppressWarnings("WaitNotInLoop") // The loop is the caller's.
  private void await(Deadline stall) throws IOException {
    observer.checkCancelled();
    if (stall.passed()) {
      throw new IOException("no block came for " + stall);
    }
    long start = System.nanoTime();
    try {
      synchronized (this) {
        if (!woken) {
          NANOSECONDS.timedWait(this, POLL_INTERVAL.toNanos());
        }
        woken = false;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for blocks");
    } finally {
      observer.waited(System.nanoTime() - start);
    }
  }

  @Override
  public synchronized void onReady() {
    woken = true;
    notifyAll();
  }

  @Override
  public synchronized void onError(Throwable error) {
    failure = failure != null ? failure : error;
    onReady();
  }

  private synchronized void checkUsable() throws IOException {
    if (state == State.CLOSED) {
      throw new InterruptedIOException("the stream of blocks is closed");
    }
    if (failure instanceof Error error) {
      throw error;
    }
    if (failure != null) {
      throw failure instanceof IOException known ? known : new IOException(failure);
    }
  }

  /** Starts fetching, or starts again after {@link #suspend}. Call it on the reader's thread. */
  void resume() {
    synchronized (this) {
      if (state != State.SUSPENDED || failure != null) {
        return;
      }
      state = State.FETCHING;
      fetcher.budget().join();
    }
    try {
      lanes.resume();
      backup.resume();
      engine.resume();
    } finally {
      // Another thread may have closed the reader meanwhile.
      if (!isFetching()) {
        suspendSources();
      }
    }
  }

  private synchronized boolean isFetching() {
    return state == State.FETCHING;
  }

  /** Drops what has arrived, and leaves this reader's share of memory to the others. */
  void suspend() {
    stop(State.SUSPENDED);
  }

  @Override
  public void close() {
    stop(State.CLOSED);
  }

  private void stop(State next) {
    synchronized (this) {
      if (state == State.FETCHING) {
        fetcher.budget().leave();
      }
      state = state == State.CLOSED ? state : next;
      onReady();
    }
    suspendSources();
  }

  private void suspendSources() {
    List.of(lanes, backup, engine).forEach(BlockSource::suspend);
  }
}
