package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.Pieces;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.stream.Source;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One owner's blocks on their way to one reader. After any fault it drops its stream, and opens
 * another where the cursor stands. It never blocks or calls out, and its reader's lock guards it.
 */
final class PeerFetch {
  private static final Logger LOG = LoggerFactory.getLogger(PeerFetch.class);
  private static final int MIN_BUFFER = 16 << 10;

  /** Credits beyond those that fill the path, for the owner to be reading meanwhile. */
  private static final int SLACK = 4;

  private final BlockCursor cursor;
  private final PeerHealth.@Nullable Contact contact;
  private final RetryState blame;
  private final Consumer<Throwable> fatal;
  private final Deque<Delivery> unread = new ArrayDeque<>();
  private Source.@Nullable Terms terms;
  private @Nullable ClientStream inflow;
  private @Nullable Deadline rest;
  private @Nullable IOException givenUp;
  private boolean connecting;
  private boolean restIsNew;
  private boolean underestimated;
  private boolean faulted;
  private boolean stumbling;
  private boolean atFault;
  private int flow = ThreadLocalRandom.current().nextInt();
  private long held;
  private long arrived;
  private long heard;

  /** {@code contact} is null for this process. {@code fatal} gets what ends the whole read. */
  PeerFetch(
      BlockCursor cursor,
      PeerHealth.@Nullable Contact contact,
      RetryState blame,
      Consumer<Throwable> fatal) {
    this.cursor = cursor;
    this.contact = contact;
    this.blame = blame;
    this.fatal = fatal;
  }

  OwnerBlocks owner() {
    return cursor.owner();
  }

  BlockCursor cursor() {
    return cursor;
  }

  PeerHealth.Contact contact() {
    return requireNonNull(contact);
  }

  long typicalBlock() {
    return cursor.typicalBlock();
  }

  /** The memory that its credits and unread bytes take. */
  long held() {
    return held;
  }

  long inFlight() {
    return inflow == null ? 0 : inflow.asked();
  }

  long left() {
    return cursor.bytesBefore(owner().size());
  }

  long leftOfBlock() {
    return cursor.bytesBefore(cursor.place().block() + 1);
  }

  /** Whether it gave up for a fault that only a backup can make good, and the engine cannot. */
  boolean isAtFault() {
    return atFault;
  }

  /** Why the rest is left to the backup or the engine, or null. */
  @Nullable IOException givenUp() {
    return givenUp;
  }

  boolean hasUnread() {
    return !unread.isEmpty();
  }

  boolean hasWholeBlock() {
    return hasUnread() && unread.element().part().from().block() < cursor.place().block();
  }

  /** Whether it has begun a block, and gets no more of it until some is read. */
  boolean isBlocked() {
    return hasUnread() && inFlight() == 0 && terms != null && mayAsk();
  }

  boolean isFinished() {
    return cursor.isDone() && !hasUnread();
  }

  /** For how long it has waited for a word from the owner; 0 if it is not waiting. */
  long quietNanos(long now) {
    // Credits of a dropped stream can fill its window too.
    boolean asking = inFlight() > 0 || (held > 0 && !hasUnread());
    return givenUp == null && (connecting || rest != null || asking) ? now - heard : 0;
  }

  /** The end of a pause, the first time that this is called during it. Otherwise null. */
  @Nullable Deadline startsResting() {
    Deadline end = restIsNew ? rest : null;
    restIsNew = false;
    return end;
  }

  private boolean mayAsk() {
    rest = rest == null || rest.passed() ? null : rest;
    return rest == null && givenUp == null && !cursor.isDone();
  }

  /** Returns true if the caller should connect now. No memory is set aside until that is done. */
  boolean startsConnecting() {
    if (terms != null || connecting || !mayAsk()) {
      return false;
    }
    connecting = true;
    heard = System.nanoTime();
    return true;
  }

  boolean isConnecting() {
    return connecting;
  }

  void connected(Source.Terms agreed) {
    connecting = false;
    terms = agreed;
  }

  void notConnected(Throwable error) {
    connecting = false;
    failed(error);
  }

  /** The size of the credit that it could use now, of at most {@code limit} bytes; or 0. */
  int wants(int limit) {
    if ((terms == null && contact != null) || !mayAsk()) {
      return 0;
    }
    int most = contact == null ? limit : (int) Math.min(limit, contact.pace.credit());
    if (contact != null && isWindowFull(contact.pace, most)) {
      return 0;
    }
    if (inflow == null) {
      return underestimated ? most : fit(left(), MIN_BUFFER, most);
    }
    if (!inflow.takesCredits()) {
      return 0;
    }
    // Replies hold whole pieces, so each leaves some of its credit unused.
    long unused = inflow.out() * Math.min(typicalBlock(), Pieces.PIECE) / 2;
    long unasked = cursor.bytesBefore(inflow.reach()) - (inflow.asked() - unused);
    return unasked > 0 ? fit(unasked, Pieces.PIECE, most) : 0;
  }

  /**
   * A slow link is kept busy whatever the reader does. On a fast one, unread bytes count too:
   * running further ahead gains nothing, and leaves the processor's cache.
   */
  private boolean isWindowFull(BandwidthEstimator pace, int credit) {
    boolean copy = requireNonNull(terms).isCopy();
    long window = (copy ? 0 : pace.window()) + (long) SLACK * credit;
    return (copy || pace.isFast() ? held : inFlight()) >= window;
  }

  /** A power of two that holds the bytes, or as many as a reply has pieces for. */
  private int fit(long bytes, int least, int most) {
    long useful =
        Math.min(bytes, Math.max(Pieces.PIECE - 1, typicalBlock() * FetchReply.MAX_PIECES));
    return (int) Math.min(most, Math.max(least, 2 * Long.highestOneBit(useful)));
  }

  /** Gives the credit that it wants. {@code slice} is null for one on the heap. */
  PendingChunk grant(int size, @Nullable Slice slice) {
    ByteBuffer buffer = slice != null ? slice.bytes() : ByteBuffer.allocate(size);
    if (inflow == null) {
      // Not every lane can take over a read of a file in place, so a fault ends those.
      FileAccess files = terms == null || faulted ? FileAccess.NONE : terms.files();
      boolean streams = terms != null && terms.streams();
      inflow =
          streams && !stumbling && left() > size
              ? ClientStream.stream(cursor, files)
              : ClientStream.single(cursor, size, files, !streams);
    }
    long now = System.nanoTime();
    heard = inflow.out() == 0 ? now : heard;
    held += size;
    flow += contact != null && contact.pace.isFast() ? 1 : 0;
    return new PendingChunk(inflow, inflow.credit(size), buffer, slice, flow, now, arrived);
  }

  void answered(PendingChunk.Answer answer) {
    ClientStream stream = answer.grant().inflow();
    if (stream != inflow || !stream.keeps(answer)) {
      free(answer.grant());
    }
    if (stream != inflow) {
      return;
    }
    heard = System.nanoTime();
    arrived += answer.length();
    if (answer.reply() instanceof CreditReply.Next next
        && next.reply() instanceof FetchReply.Lost lost) {
      failed(cursor.lost(stream.request(), lost));
    } else if (answer.reply() instanceof CreditReply.Unused unused
        && unused != CreditReply.Unused.UNKNOWN
        && rest == null) {
      follow(blame.busy(unused == CreditReply.Unused.BUSY_SERVING));
    } else if (contact != null && answer.length() > 0) {
      contact.pace.sample(answer.nanos(), arrived - answer.grant().arrivedBefore());
    }
    for (PendingChunk.Answer due; stream == inflow && (due = stream.poll()) != null; ) {
      accept(stream, due);
    }
    if (stream == inflow && stream.isStuck()) {
      dropStream();
    }
  }

  private void accept(ClientStream stream, PendingChunk.Answer answer) {
    PendingChunk grant = answer.grant();
    FetchReply reply = ((CreditReply.Next) answer.reply()).reply();
    try {
      List<PieceGroup> parts =
          cursor.accept(
              stream.request(), reply, grant.buffer().slice(0, answer.length()), grant.size());
      for (int i = 0; i < parts.size(); i++) {
        int frees = i == parts.size() - 1 ? grant.size() : 0;
        Slice hold = grant.slice() == null ? null : grant.slice().share();
        unread.add(
            new Delivery(
                owner(), parts.get(i), answer.lane(), hold, frees, i == 0 ? answer.nanos() : 0));
        held += frees;
      }
      blame.arrived();
      stumbling = false;
      // An owner that was busy has just got the memory of this reply back.
      rest = null;
      if (cursor.place().block() >= stream.reach()) {
        dropStream();
      } else {
        underestimated = true;
      }
    } catch (FetchException e) {
      // A later reply may be of a stream that the owner forgot and began again. The first is not.
      dropStream();
      if (stream.isAtFirst()) {
        failed(e);
      }
    } finally {
      free(grant);
    }
  }

  void unanswered(PendingChunk grant, Throwable error) {
    free(grant);
    if (grant.inflow() == inflow) {
      failed(error);
    }
  }

  /** Takes back a chunk that failed its checksum, and all that came after it. */
  void corrupt(Delivery chunk, PieceGroup.CorruptException error) {
    dropUnread();
    cursor.moveTo(chunk.part().from());
    failed(error);
  }

  void verified() {
    blame.verified();
  }

  private void failed(Throwable error) {
    dropStream();
    if (givenUp != null) {
      return;
    }
    terms = null;
    faulted = true;
    stumbling = true;
    RetryState.Verdict verdict = blame.of(error);
    if (verdict instanceof RetryState.Retry) {
      LOG.warn("Fetching again from {}: {}", owner().name(), Futures.describe(error));
    }
    follow(verdict);
  }

  private void follow(RetryState.Verdict verdict) {
    if (verdict instanceof RetryState.Retry retry) {
      rest = retry.pause().isZero() ? null : Deadline.after(retry.pause());
      restIsNew = true;
    } else if (verdict instanceof RetryState.HandOver handOver) {
      giveUp(handOver.cause());
    } else if (owner().backup() != null
        && ((RetryState.Fail) verdict).error() instanceof IOException error) {
      atFault = true;
      giveUp(error);
    } else {
      fatal.accept(((RetryState.Fail) verdict).error());
    }
  }

  /** Asks for no more. What has arrived can still be read. */
  void giveUp(IOException cause) {
    dropStream();
    rest = null;
    givenUp = givenUp != null ? givenUp : cause;
  }

  /** The caller releases it. */
  @Nullable Delivery take() {
    Delivery chunk = unread.poll();
    held -= chunk == null ? 0 : chunk.frees();
    return chunk;
  }

  /** Lets go of all that has arrived, and moves the cursor back before it. */
  void dropUnread() {
    dropStream();
    if (hasUnread()) {
      cursor.moveTo(unread.element().part().from());
    }
    for (Delivery chunk = take(); chunk != null; chunk = take()) {
      chunk.release();
    }
  }

  /** Its credits that are still out give their memory back as they end. */
  private void dropStream() {
    if (inflow != null) {
      inflow.outOfTurn().forEach(answer -> free(answer.grant()));
      inflow = null;
    }
  }

  private void free(PendingChunk grant) {
    held -= grant.size();
    grant.release();
  }
}
