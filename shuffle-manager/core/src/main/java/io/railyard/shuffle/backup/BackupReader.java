package io.railyard.shuffle.backup;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.LruCache;
import io.railyard.transport.util.Threads;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadPoolExecutor;

/** Reads from the backup storage for a whole process, and caches index pages. Thread-safe. */
public final class BackupReader implements AutoCloseable {
  /** Object storage answers in tens of milliseconds, however many requests run at once. */
  private static final int THREADS = 64;

  /** The heap that a page's cache entry and the storage's description of the object take. */
  private static final int PAGE_OVERHEAD = 1024;

  private record Key(int shuffleId, long mapId, int page, int heapBytes) {}

  private final BackupStorage storage;
  private final Duration timeout;

  private final ThreadPoolExecutor pool =
      Threads.pool(THREADS, Threads.daemons("railyard-backup-read-"));

  @GuardedBy("this")
  private final LruCache<Key, CompletableFuture<IndexPage>> pages;

  public BackupReader(BackupStorage storage, Duration timeout, long cacheLimit) {
    this.storage = storage;
    this.timeout = timeout;
    this.pages = new LruCache<>(cacheLimit, (key, page) -> key.heapBytes());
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

    /** The index page with that partition. Readers share one request for it. */
    public CompletableFuture<IndexPage> page(long mapId, int partition) {
      int page = IndexPage.numberOf(partition);
      int heapBytes =
          PAGE_OVERHEAD + ObjectLayout.pageBytes(ObjectLayout.blocksOnPage(page, partitions));
      return cached(
              new Key(id, mapId, page, heapBytes),
              () -> IndexPage.load(storage.find(folder, mapId), mapId, partitions, page))
          .copy();
    }

    /** Reads and verifies the range's pieces. Cancelling skips a request that has not begun. */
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
    pages.put(key, loading);
    return loading;
  }

  public synchronized void forget(int shuffleId) {
    pages.removeIf(key -> key.shuffleId() == shuffleId);
  }

  /** The request is skipped if its result has been cancelled or has timed out before its turn. */
  private <T> CompletableFuture<T> submit(Callable<T> request) {
    CompletableFuture<T> result = new CompletableFuture<>();
    Futures.when(
        Futures.on(pool, () -> !result.isDone() && result.complete(request.call())),
        completed -> {},
        result::completeExceptionally);
    return result.orTimeout(timeout.toNanos(), NANOSECONDS);
  }

  @Override
  public void close() {
    pool.shutdownNow();
  }
}
