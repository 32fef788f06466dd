package io.railyard.shuffle.fetch.source;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.backup.BackupReader;
import io.railyard.shuffle.backup.IndexPage;
import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.FailoverPolicy;
import io.railyard.transport.Listener;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads blocks from the backup, one owner after another. It runs ahead of the reader in two steps:
 * it requests the index pages first, and then the ranges that they give. Thread-safe.
 */
public final class BackupSource implements BlockSource {
  /** The name that its bytes are counted under, beside the lanes. */
  public static final String LANE = "backup";

  /** The most requests in flight for index pages, and also for ranges. */
  private static final int MAX_REQUESTS = 32;

  private static final int MAX_RANGE = 8 << 20;

  /** One owner's blocks, and the first of them whose index page has not been requested. */
  private static final class BackupRead {
    final OwnerFetch fetch;
    final BackupReader.Shuffle objects;
    int nextToIndex;

    BackupRead(OwnerFetch fetch) {
      this.fetch = fetch;
      objects = requireNonNull(fetch.owner().backup());
      nextToIndex = fetch.cursor().place().block();
    }
  }

  /** Blocks that share an index page, and the first byte of them that has not been requested. */
  private static final class Span {
    final BackupRead read;
    final CompletableFuture<IndexPage> page;
    final int end;
    int block;
    long offset;

    Span(BackupRead read, CompletableFuture<IndexPage> page, int block, long offset, int end) {
      this.read = read;
      this.page = page;
      this.block = block;
      this.offset = offset;
      this.end = end;
    }
  }

  /** A requested range. If its index page could not be read, that is null and the pieces fail. */
  private record RangeRead(
      @Nullable IndexPage page, int bytes, CompletableFuture<List<ByteBuffer>> pieces) {}

  private final ReceiveBudget budget;
  private final FailoverPolicy policy;
  private final Listener listener;

  @GuardedBy("this")
  private final Deque<BackupRead> owners = new ArrayDeque<>();

  @GuardedBy("this")
  private final Deque<Span> spans = new ArrayDeque<>();

  @GuardedBy("this")
  private final Deque<RangeRead> ranges = new ArrayDeque<>();

  @GuardedBy("this")
  private long heldBytes;

  @GuardedBy("this")
  private int piecesTaken;

  @GuardedBy("this")
  private boolean suspended = true;

  public BackupSource(ReceiveBudget budget, FailoverPolicy policy, Listener listener) {
    this.budget = budget;
    this.policy = policy;
    this.listener = listener;
  }

  @Override
  public synchronized void fetch(OwnerFetch fetch) {
    if (fetch.cursor().isInsideBlock()) {
      dropRequests();
      owners.addFirst(new BackupRead(fetch));
    } else {
      owners.addLast(new BackupRead(fetch));
    }
    sendRequests();
  }

  /** Lets go of an owner's remaining blocks. Returns false if this source has none of them. */
  public synchronized boolean withdraw(OwnerFetch fetch) {
    boolean found = owners.removeIf(read -> read.fetch.equals(fetch));
    if (found) {
      dropRequests();
    }
    return found;
  }

  @Override
  public synchronized @Nullable Result poll() {
    sendRequests();
    RangeRead range = ranges.peek();
    if (range == null || !range.pieces().isDone()) {
      return null;
    }
    OwnerFetch fetch = owners.element().fetch;
    List<ByteBuffer> pieces;
    try {
      pieces = range.pieces().join();
    } catch (CompletionException e) {
      withdraw(fetch);
      Throwable cause = Futures.cause(e);
      String why =
          cause instanceof TimeoutException ? "it gave no answer in time" : Futures.describe(cause);
      return new GaveUp(fetch, new IOException("its backup cannot be read: " + why, cause));
    }
    policy.onBackupRead();
    ByteBuffer piece = pieces.get(piecesTaken++);
    if (piecesTaken == pieces.size()) {
      piecesTaken = 0;
      heldBytes -= ranges.remove().bytes();
    }
    BlockCursor cursor = fetch.cursor();
    BlockCursor.Place from = cursor.place();
    long length = requireNonNull(range.page()).blockLength(fetch.owner().partition(from.block()));
    cursor.moveTo(from.after(piece.capacity(), length));
    if (cursor.isDone()) {
      owners.remove();
    }
    sendRequests();
    return Delivery.of(
        fetch.owner(),
        from.block(),
        piece,
        !cursor.isInsideBlock(),
        Delivery.Check.END_TO_END,
        LANE);
  }

  @Override
  public synchronized boolean isEmpty() {
    return owners.isEmpty();
  }

  @Override
  public synchronized void resume() {
    suspended = false;
    sendRequests();
  }

  @Override
  public synchronized void suspend() {
    suspended = true;
    dropRequests();
  }

  /** The ranges in flight and unread take at most half of the reader's share of memory. */
  @GuardedBy("this")
  private void sendRequests() {
    if (suspended || owners.isEmpty()) {
      return;
    }
    long share = budget.share();
    int limit = (int) Math.max(IndexPage.FRAME, Math.min(share / 8, MAX_RANGE));
    requestPages();
    while (!spans.isEmpty()
        && spans.element().page.isDone()
        && ranges.size() < MAX_REQUESTS
        && (ranges.isEmpty() || heldBytes + limit <= share / 2)) {
      RangeRead range = requestRange(spans.element(), limit);
      heldBytes += range.bytes();
      ranges.add(range);
      if (spans.element().block == spans.element().end) {
        spans.remove();
        requestPages();
      }
    }
  }

  @GuardedBy("this")
  private void requestPages() {
    for (var each = owners.iterator(); spans.size() < MAX_REQUESTS && each.hasNext(); ) {
      BackupRead read = each.next();
      OwnerBlocks owner = read.fetch.owner();
      while (spans.size() < MAX_REQUESTS && read.nextToIndex < owner.size()) {
        int block = read.nextToIndex;
        int pageNumber = IndexPage.numberOf(owner.partition(block));
        do {
          read.nextToIndex++;
        } while (read.nextToIndex < owner.size()
            && owner.continuesRange(read.nextToIndex)
            && IndexPage.numberOf(owner.partition(read.nextToIndex)) == pageNumber);
        BlockCursor.Place place = read.fetch.cursor().place();
        var page = withRetries(() -> read.objects.page(owner.mapId(block), owner.partition(block)));
        spans.add(
            new Span(
                read, page, block, block == place.block() ? place.offset() : 0, read.nextToIndex));
      }
    }
  }

  private RangeRead requestRange(Span span, int limit) {
    OwnerBlocks owner = span.read.fetch.owner();
    try {
      IndexPage page = span.page.join();
      checkListing(span, page);
      IndexPage.Range range =
          page.range(
              owner.partition(span.block), span.offset, owner.partition(span.end - 1), limit);
      span.block += range.blocksEnded();
      span.offset = page.offsetAfter(range);
      return new RangeRead(
          page, range.storedBytes(), withRetries(() -> span.read.objects.read(page, range)));
    } catch (CompletionException | IOException e) {
      span.block = span.end;
      return new RangeRead(null, 0, failedFuture(e));
    }
  }

  /** Checks that the object's non-empty blocks are those listed, and agree with what was read. */
  private static void checkListing(Span span, IndexPage page) throws IOException {
    OwnerBlocks owner = span.read.fetch.owner();
    BlockCursor.Place place = span.read.fetch.cursor().place();
    int partition = owner.partition(span.block);
    boolean same =
        span.block != place.block()
            || place.offset() == 0
            || place.blockLength() == page.blockLength(partition);
    for (int block = span.block; same && block < span.end; partition++) {
      boolean listed = owner.partition(block) == partition;
      same = listed == page.blockLength(partition) > 0;
      block += listed ? 1 : 0;
    }
    if (!same) {
      throw new IOException("the object does not hold the blocks that were listed for it");
    }
  }

  /** Cancelling the result ends the retries, and saves a request that has not begun. */
  private <T> CompletableFuture<T> withRetries(Supplier<CompletableFuture<T>> request) {
    CompletableFuture<T> result = new CompletableFuture<>();
    Futures.always(result, listener::onReady);
    attempt(request, result, 0);
    return result;
  }

  private <T> void attempt(
      Supplier<CompletableFuture<T>> request, CompletableFuture<T> result, int failures) {
    if (result.isDone()) {
      return;
    }
    CompletableFuture<T> sent = request.get();
    Futures.when(result, value -> {}, error -> sent.cancel(false));
    Futures.when(
        sent,
        result::complete,
        error -> {
          Duration pause = policy.retryBackup(error, failures);
          if (pause == null) {
            result.completeExceptionally(new CompletionException(error));
          } else {
            CompletableFuture.delayedExecutor(pause.toNanos(), NANOSECONDS, Runnable::run)
                .execute(() -> attempt(request, result, failures + 1));
          }
        });
  }

  /** Forgets all requests, so that each owner starts again at its cursor. */
  @GuardedBy("this")
  private void dropRequests() {
    ranges.forEach(range -> range.pieces().cancel(false));
    ranges.clear();
    spans.forEach(span -> span.page.cancel(false));
    spans.clear();
    heldBytes = 0;
    piecesTaken = 0;
    owners.forEach(read -> read.nextToIndex = read.fetch.cursor().place().block());
  }
}
