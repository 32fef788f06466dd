package io.railyard.shuffle.backup;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.railyard.transport.util.Futures;
import io.railyard.transport.util.Threads;
import java.io.FileNotFoundException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;

/** A process's reads of a store: its threads, and the index pages it keeps. Thread-safe. */
public final class BackupReader implements AutoCloseable {
  /** An object store answers in tens of milliseconds, however many ask at once. */
  private static final int THREADS = 64;

  /** Heap for a page's entry and the store's description of its object. */
  private static final int PAGE_OVERHEAD = 1024;

  /**
   * A failed read costs the outputs of every lost executor, so it is tried again. The pauses
   * double, and add up to about as much as those of Spark's own fetcher.
   */
  private static final int RETRIES = 5;

  private static final Duration FIRST_PAUSE = Duration.ofMillis(500);

  private record Key(int shuffleId, long mapId, int page, int heapBytes) {}

  private final BackupStorage store;
  private final Duration timeout;
  private final long cacheLimit;
  private final Duration firstPause;
  private final ThreadPoolExecutor pool =
      Threads.pool(THREADS, Threads.daemons("railyard-backup-read-"));
  private final Map<Key, CompletableFuture<IndexPage>> pages = new LinkedHashMap<>(16, 0.75f, true);
  private long cached;

  /** Set when retries did not help. Until a request succeeds, no other spends time on them. */
  private volatile boolean storeIsDown;

  public BackupReader(BackupStorage store, Duration timeout, long cacheLimit) {
    this(store, timeout, cacheLimit, FIRST_PAUSE);
  }

  BackupReader(BackupStorage store, Duration timeout, long cacheLimit, Duration firstPause) {
    this.firstPause = firstPause;
    this.store = store;
    this.timeout = timeout;
    this.cacheLimit = cacheLimit;
  }

  /**
   * The objects of one shuffle in one folder. No call blocks, and every future ends within the
   * timeout.
   */
  public final class Shuffle {
    private final int id;
    private final int folder;
    private final int partitions;

    private Shuffle(int id, int folder, int partitions) {
      this.folder = folder;
      this.id = id;
      this.partitions = partitions;
    }

    /** The page with that partition. Readers share the future, so none may cancel it. */
    public CompletableFuture<IndexPage> page(long mapId, int partition) {
      int page = IndexPage.numberOf(partition);
      int heapBytes =
          PAGE_OVERHEAD + ObjectLayout.pageBytes(ObjectLayout.blocksOnPage(page, partitions));
      return cached(
          new Key(id, mapId, page, heapBytes),
          () -> IndexPage.load(store.find(folder, mapId), mapId, partitions, page));
    }

    /** The range's pieces, verified. Cancelling saves the request, unless it has begun. */
    public CompletableFuture<List<ByteBuffer>> read(IndexPage page, IndexPage.Range range) {
      return submit(() -> page.read(range));
    }
  }

  public Shuffle shuffle(int shuffleId, int folder, int partitions) {
    return new Shuffle(shuffleId, folder, partitions);
  }

  private synchronized CompletableFuture<IndexPage> cached(Key key, Callable<IndexPage> loader) {
    CompletableFuture<IndexPage> known = pages.get(key);
    if (known != null && !known.isCompletedExceptionally()) {
      return known;
    }
    CompletableFuture<IndexPage> loading = submit(loader);
    cached += pages.put(key, loading) == null ? key.heapBytes() : 0;
    for (var oldest = pages.keySet().iterator(); cached > cacheLimit; oldest.remove()) {
      cached -= oldest.next().heapBytes();
    }
    return loading;
  }

  public synchronized void forget(int shuffleId) {
    pages.keySet().removeIf(key -> key.shuffleId() == shuffleId);
    cached = pages.keySet().stream().mapToLong(Key::heapBytes).sum();
  }

  private <T> CompletableFuture<T> submit(Callable<T> request) {
    CompletableFuture<T> result = new CompletableFuture<>();
    attempt(request, result, 0);
    return result.orTimeout(timeout.toNanos(), NANOSECONDS);
  }

  /** The request is skipped if its result has been cancelled or has timed out before its turn. */
  private <T> void attempt(Callable<T> request, CompletableFuture<T> result, int failures) {
    Futures.when(
        Futures.on(
            pool,
            () -> {
              if (result.isDone()) {
                return false;
              }
              T value = request.call();
              storeIsDown = false;
              return result.complete(value);
            }),
        completed -> {},
        error -> {
          if (failures == RETRIES && mayPass(error)) {
            storeIsDown = true;
          }
          if (failures < RETRIES && mayPass(error) && !storeIsDown) {
            CompletableFuture.delayedExecutor(
                    firstPause.toNanos() << failures, NANOSECONDS, Runnable::run)
                .execute(() -> attempt(request, result, failures + 1));
          } else {
            result.completeExceptionally(error);
          }
        });
  }

  private static boolean mayPass(Throwable error) {
    return !(error instanceof FileNotFoundException
        || error instanceof DamagedObjectException
        || error instanceof RejectedExecutionException
        || error instanceof Error);
  }

  @Override
  public void close() {
    pool.shutdownNow();
  }
}
