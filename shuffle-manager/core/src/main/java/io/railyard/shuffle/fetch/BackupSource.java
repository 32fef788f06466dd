package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.backup.BackupReader;
import io.railyard.shuffle.backup.IndexPage;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The blocks that one reader takes from the backup, in order. It runs ahead in two steps: first to
 * the index pages, and then to the ranges that they give. It never blocks, and its reader's lock
 * guards it.
 */
final class BackupSource {
  /** Of each step. */
  private static final int MAX_REQUESTS = 32;

  private static final int MAX_RANGE = 8 << 20;

  /** An owner whose blocks are due from the backup, and why they did not come from itself. */
  static final class Orphan {
    final BlockCursor cursor;
    final IOException cause;

    /** Whether the cause fails the read if the backup fails too. */
    final boolean fatal;

    /** Why the backup has failed, or null. */
    @Nullable IOException failure;

    /** The first block that is in no span. */
    private int spanned;

    Orphan(BlockCursor cursor, IOException cause, boolean fatal) {
      this.cursor = cursor;
      this.cause = cause;
      this.fatal = fatal;
    }

    private BackupReader.Shuffle backup() {
      return requireNonNull(cursor.owner().backup());
    }
  }

  /** What is not yet asked for, of blocks that are on one page of one object. */
  private static final class Span {
    final Orphan orphan;
    final CompletableFuture<IndexPage> page;
    final int end;
    int block;
    long offset;

    Span(Orphan orphan, CompletableFuture<IndexPage> page, int block, long offset, int end) {
      this.orphan = orphan;
      this.page = page;
      this.block = block;
      this.offset = offset;
      this.end = end;
    }
  }

  /** {@code page} is null if it has failed, and so have the pieces. */
  private record Read(
      Orphan orphan,
      @Nullable IndexPage page,
      int bytes,
      CompletableFuture<List<ByteBuffer>> pieces) {}

  private final ReceiveBudget allowance;
  private final Runnable wake;
  private final Deque<Orphan> orphans = new ArrayDeque<>();
  private final Deque<Span> spans = new ArrayDeque<>();
  private final Deque<Read> reads = new ArrayDeque<>();
  private long held;
  private int piecesTaken;

  /** {@code wake} is run, on any thread, whenever a request ends. */
  BackupSource(ReceiveBudget allowance, Runnable wake) {
    this.allowance = allowance;
    this.wake = wake;
  }

  void add(Orphan orphan) {
    if (orphan.cursor.place().offset() > 0) {
      // The reader is inside its block, and can go on with nothing else.
      dropUnread();
      orphans.addFirst(orphan);
    } else {
      orphans.addLast(orphan);
    }
    orphan.spanned = orphan.cursor.place().block();
  }

  boolean isEmpty() {
    return orphans.isEmpty();
  }

  /** Whether the reader is inside one of its blocks. */
  boolean isOpen() {
    return !isEmpty() && first().cursor.place().offset() > 0;
  }

  /** Whether {@link #take} has an answer. */
  boolean isReady() {
    return !isEmpty()
        && (first().failure != null || (!reads.isEmpty() && reads.element().pieces().isDone()));
  }

  /** The owner that is being read. */
  Orphan first() {
    return orphans.element();
  }

  /** Makes the requests that there is room for. */
  void fill() {
    if (isEmpty() || first().failure != null) {
      return;
    }
    long share = allowance.share();
    int limit = (int) Math.max(IndexPage.FRAME, Math.min(share / 8, MAX_RANGE));
    lookAhead();
    while (!spans.isEmpty()
        && spans.element().page.isDone()
        && reads.size() < MAX_REQUESTS
        && (reads.isEmpty() || held + limit <= share / 2)) {
      Read read = request(spans.element(), limit);
      held += read.bytes();
      reads.add(read);
      Futures.always(read.pieces(), wake);
      if (spans.element().block == spans.element().end) {
        spans.remove();
        lookAhead();
      }
    }
  }

  private void lookAhead() {
    for (var each = orphans.iterator(); spans.size() < MAX_REQUESTS && each.hasNext(); ) {
      Orphan orphan = each.next();
      OwnerBlocks owner = orphan.cursor.owner();
      while (spans.size() < MAX_REQUESTS && orphan.spanned < owner.size()) {
        int block = orphan.spanned;
        int page = IndexPage.numberOf(owner.partition(block));
        do {
          orphan.spanned++;
        } while (orphan.spanned < owner.size()
            && owner.mapId(orphan.spanned) == owner.mapId(block)
            && IndexPage.numberOf(owner.partition(orphan.spanned)) == page);
        BlockCursor.Place place = orphan.cursor.place();
        Span span =
            new Span(
                orphan,
                orphan.backup().page(owner.mapId(block), owner.partition(block)),
                block,
                block == place.block() ? place.offset() : 0,
                orphan.spanned);
        spans.add(span);
        Futures.always(span.page, wake);
      }
    }
  }

  private Read request(Span span, int limit) {
    OwnerBlocks owner = span.orphan.cursor.owner();
    try {
      IndexPage page = span.page.join();
      checkListing(span, page);
      IndexPage.Range range =
          page.range(
              owner.partition(span.block), span.offset, owner.partition(span.end - 1), limit);
      span.block += range.blocksEnded();
      span.offset = page.offsetAfter(range);
      return new Read(
          span.orphan, page, range.storedBytes(), span.orphan.backup().read(page, range));
    } catch (CompletionException | IOException e) {
      span.block = span.end;
      return new Read(span.orphan, null, 0, CompletableFuture.failedFuture(e));
    }
  }

  private static void checkListing(Span span, IndexPage page) throws IOException {
    OwnerBlocks owner = span.orphan.cursor.owner();
    BlockCursor.Place place = span.orphan.cursor.place();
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

  /** The next piece, once {@link #isReady}. Null if the backup has failed the first owner. */
  @Nullable Delivery take() {
    Orphan orphan = first();
    if (orphan.failure != null) {
      return null;
    }
    Read read = reads.element();
    List<ByteBuffer> pieces;
    try {
      pieces = read.pieces().join();
    } catch (CompletionException e) {
      Throwable cause = Futures.cause(e);
      String why =
          cause instanceof TimeoutException ? "it gave no answer in time" : Futures.describe(cause);
      orphan.failure = new IOException("its backup cannot be read: " + why, cause);
      dropUnread();
      return null;
    }
    ByteBuffer piece = pieces.get(piecesTaken++);
    if (piecesTaken == pieces.size()) {
      piecesTaken = 0;
      held -= reads.remove().bytes();
    }
    BlockCursor cursor = orphan.cursor;
    BlockCursor.Place from = cursor.place();
    long length = requireNonNull(read.page()).blockLength(cursor.owner().partition(from.block()));
    cursor.moveTo(from.after(piece.capacity(), length));
    if (cursor.isDone()) {
      orphans.remove();
    }
    int[] ends = cursor.place().offset() == 0 ? new int[] {piece.capacity()} : new int[0];
    PieceGroup part = new PieceGroup(from, piece, ends, List.of(), true);
    return new Delivery(cursor.owner(), part, FetchObserver.BACKUP_LANE, null, 0, 0);
  }

  /** Gives an owner's remaining blocks up. Returns false if they have ended or failed here. */
  boolean withdraw(Orphan orphan) {
    if (orphan.failure != null || !orphans.remove(orphan)) {
      return false;
    }
    dropUnread();
    return true;
  }

  /** Forgets an owner that the backup has failed. */
  void remove(Orphan orphan) {
    orphans.remove(orphan);
  }

  void dropUnread() {
    reads.forEach(read -> read.pieces().cancel(false));
    reads.clear();
    spans.clear();
    held = 0;
    piecesTaken = 0;
    orphans.forEach(orphan -> orphan.spanned = orphan.cursor.place().block());
  }
}
