package io.railyard.shuffle.fetch.lane;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.failover.FailoverPolicy;
import io.railyard.shuffle.fetch.source.Delivery;
import io.railyard.shuffle.fetch.source.OwnerFetch;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.Pieces;
import io.railyard.transport.Endpoint;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Futures;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One owner's blocks on their way to one reader. After any fault it drops its stream, and opens
 * another where the cursor stands. It never blocks, and the lock of its {@link LaneSource} guards
 * it.
 */
final class PeerFetch {
  private static final Logger LOG = LoggerFactory.getLogger(PeerFetch.class);
  private static final int MIN_BUFFER = 16 << 10;

  /** Credits beyond those that fill the path, so that the owner can read its disk meanwhile. */
  private static final int EXTRA_CREDITS = 4;

  /** A read on these lanes is a memory copy, with no network to keep busy. */
  private static final Set<String> COPYING_LANES = Set.of("shm", "cma");

  enum State {
    DISCONNECTED,
    /** No memory is reserved for an owner until it is connected. */
    CONNECTING,
    /** Credits may be sent. */
    READY,
    /** Pausing after "busy". The connection and the stream stay. */
    OWNER_BUSY,
    /** Pausing after a fault, before connecting again. */
    BACKING_OFF,
    /** The owner is no longer asked. What has arrived can still be read. */
    STOPPED
  }

  private enum Faults {
    NONE,
    /** One credit is sent at a time, until the owner answers again. */
    SINCE_LAST_REPLY,
    EARLIER
  }

  /**
   * Bytes that have arrived and have not been verified.
   *
   * @param frees the size of the credit's buffer if these are its last bytes, or else 0
   */
  record Unread(PieceGroup pieces, Delivery delivery, int frees) {}

  /** What a fetch has its source do once the lock is released. No method may call back at once. */
  interface Actions {
    void connect(PeerFetch peer);

    void send(PeerFetch peer, PendingChunk chunk);

    /** Runs a change under the lock, after a pause. */
    void schedule(Duration pause, Runnable change);
  }

  final OwnerFetch fetch;
  private final BlockCursor cursor;
  private final Peers.@Nullable Peer remote;
  private final FailoverPolicy policy;
  private final Actions actions;
  private final Deque<Unread> unread = new ArrayDeque<>();
  private State state;
  private Faults faults = Faults.NONE;
  private Endpoint.@Nullable Route route;
  private @Nullable ClientStream stream;
  private @Nullable Throwable stopCause;
  private int pauses;
  private boolean underestimated;
  private int flow = ThreadLocalRandom.current().nextInt();
  private long heldBytes;
  private long receivedBytes;
  private long lastHeardNanos;

  /** {@code remote} is null for this process's own blocks. */
  PeerFetch(OwnerFetch fetch, Peers.@Nullable Peer remote, FailoverPolicy policy, Actions actions) {
    this.fetch = fetch;
    this.cursor = fetch.cursor();
    this.remote = remote;
    this.policy = policy;
    this.actions = actions;
    state = disconnected();
  }

  private State disconnected() {
    return remote == null ? State.READY : State.DISCONNECTED;
  }

  State state() {
    return state;
  }

  boolean isLocal() {
    return remote == null;
  }

  Peers.Peer remote() {
    return requireNonNull(remote);
  }

  long typicalBlock() {
    return cursor.typicalBlock();
  }

  /** The memory that its credits and unread bytes take. */
  long heldBytes() {
    return heldBytes;
  }

  long bytesInFlight() {
    return stream == null ? 0 : stream.requestedBytes();
  }

  long bytesLeft() {
    return cursor.bytesBefore(fetch.owner().size());
  }

  long bytesLeftOfBlock() {
    return cursor.bytesBefore(cursor.place().block() + 1);
  }

  /** Why it stopped. */
  Throwable stopCause() {
    return requireNonNull(stopCause);
  }

  boolean hasUnread() {
    return !unread.isEmpty();
  }

  boolean hasWholeBlock() {
    return hasUnread() && unread.element().pieces().from().block() < cursor.place().block();
  }

  /** Whether it holds part of a block, and gets no memory for the rest until some is read. */
  boolean isBlocked() {
    return hasUnread() && bytesInFlight() == 0 && !isLocal() && mayRequest();
  }

  boolean isFinished() {
    return cursor.isDone() && !hasUnread();
  }

  /** For how long it has waited to hear from the owner, or 0 if it is not waiting. */
  long silentNanos(long now) {
    boolean waiting =
        switch (state) {
          case STOPPED -> false;
          case CONNECTING, OWNER_BUSY, BACKING_OFF -> true;
          // The credits of a dropped stream can fill the window too.
          case DISCONNECTED, READY -> bytesInFlight() > 0 || (heldBytes > 0 && !hasUnread());
        };
    return waiting ? now - lastHeardNanos : 0;
  }

  private boolean mayRequest() {
    return state == State.READY && !cursor.isDone();
  }

  void connectIfDue() {
    if (state == State.DISCONNECTED && !cursor.isDone()) {
      state = State.CONNECTING;
      lastHeardNanos = System.nanoTime();
      actions.connect(this);
    }
  }

  void onConnected(Endpoint.Route chosen) {
    if (state == State.CONNECTING) {
      state = State.READY;
      route = chosen;
    }
  }

  void onConnectFailed(Throwable error) {
    if (state == State.CONNECTING) {
      onFailure(error);
    }
  }

  /** The size of the credit that it could use now, of at most {@code limit} bytes; or 0. */
  int wantedCredit(int limit) {
    if (!mayRequest()) {
      return 0;
    }
    int most = remote == null ? limit : (int) Math.min(limit, remote.bandwidth.credit());
    if (remote != null && isWindowFull(remote.bandwidth, most)) {
      return 0;
    }
    if (stream == null) {
      return underestimated ? most : fit(bytesLeft(), MIN_BUFFER, most);
    }
    if (!stream.takesCredits()) {
      return 0;
    }
    // Replies hold whole pieces, so each leaves some of its credit unused.
    long unused = stream.unansweredCredits() * Math.min(typicalBlock(), Pieces.PIECE) / 2;
    long unrequested =
        cursor.bytesBefore(stream.parser().end()) - (stream.requestedBytes() - unused);
    return unrequested > 0 ? fit(unrequested, Pieces.PIECE, most) : 0;
  }

  /**
   * The window is what fills the path, and four credits more. On a slow link only bytes in flight
   * count against it, so the link stays busy whatever the reader does. On a fast link unread bytes
   * count too, because running further ahead gains nothing and overflows the processor's cache.
   */
  private boolean isWindowFull(BandwidthEstimator bandwidth, int credit) {
    boolean copying = COPYING_LANES.contains(requireNonNull(route).lane());
    long window = (copying ? 0 : bandwidth.window()) + (long) EXTRA_CREDITS * credit;
    return (copying || bandwidth.isFast() ? heldBytes : bytesInFlight()) >= window;
  }

  /** A power of two that holds the bytes, or as many of them as one reply has pieces for. */
  private int fit(long bytes, int least, int most) {
    long useful =
        Math.min(bytes, Math.max(Pieces.PIECE - 1, typicalBlock() * FetchReply.MAX_PIECES));
    return (int) Math.min(most, Math.max(least, 2 * Long.highestOneBit(useful)));
  }

  /** Makes the credit that it wants. {@code slice} is null for a buffer on the heap. */
  PendingChunk newChunk(int size, @Nullable Slice slice) {
    ByteBuffer buffer = slice != null ? slice.bytes() : ByteBuffer.allocate(size);
    if (stream == null) {
      // Not every lane can take over the read of a file in place, so a fault ends such reads.
      FileAccess files = route == null || faults != Faults.NONE ? FileAccess.NONE : route.files();
      stream =
          !isLocal() && faults != Faults.SINCE_LAST_REPLY && bytesLeft() > size
              ? ClientStream.open(cursor, files)
              : ClientStream.single(cursor, size, files);
    }
    long now = System.nanoTime();
    lastHeardNanos = stream.unansweredCredits() == 0 ? now : lastHeardNanos;
    heldBytes += size;
    flow += remote != null && remote.bandwidth.isFast() ? 1 : 0;
    return new PendingChunk(
        stream, stream.newCredit(size), buffer, slice, flow, now, receivedBytes);
  }

  void onAnswer(PendingChunk.Answer answer) {
    ClientStream from = answer.chunk().stream();
    if (from != stream || !from.offer(answer)) {
      free(answer.chunk());
    }
    if (from != stream) {
      return;
    }
    lastHeardNanos = System.nanoTime();
    receivedBytes += answer.length();
    if (answer.reply() instanceof CreditReply.Next next
        && next.reply() instanceof FetchReply.Lost lost) {
      onFailure(from.parser().lost(lost));
    } else if (answer.reply() instanceof CreditReply.Unused unused
        && unused != CreditReply.Unused.UNKNOWN
        && state == State.READY) {
      Duration pause =
          policy.retryBusyOwner(fetch.retries(), unused == CreditReply.Unused.BUSY_SERVING);
      if (pause == null) {
        stop(policy.busyFailure());
      } else {
        pause(State.OWNER_BUSY, pause, State.READY);
      }
    } else if (remote != null && answer.length() > 0) {
      remote.bandwidth.sample(answer.nanos(), receivedBytes - answer.chunk().receivedBefore());
    }
    for (PendingChunk.Answer due; from == stream && (due = from.poll()) != null; ) {
      accept(from, due);
    }
    if (from == stream && from.isStuck()) {
      dropStream();
    }
  }

  private void accept(ClientStream from, PendingChunk.Answer answer) {
    PendingChunk chunk = answer.chunk();
    FetchReply reply = ((CreditReply.Next) answer.reply()).reply();
    try {
      List<PieceGroup> groups =
          from.parser().accept(reply, chunk.buffer().slice(0, answer.length()), chunk.size());
      for (int i = 0; i < groups.size(); i++) {
        PieceGroup group = groups.get(i);
        int frees = i == groups.size() - 1 ? chunk.size() : 0;
        Delivery delivery =
            new Delivery(
                fetch.owner(),
                group.from().block(),
                group.bytes(),
                group.blockEnds(),
                group.written() ? Delivery.Check.END_TO_END : Delivery.Check.TRANSFER,
                answer.lane(),
                chunk.slice() == null ? null : chunk.slice().share(),
                i == 0 ? answer.nanos() : 0);
        unread.add(new Unread(group, delivery, frees));
        heldBytes += frees;
      }
      fetch.retries().onProgress();
      faults = faults == Faults.NONE ? faults : Faults.EARLIER;
      // An owner that was busy has just got the memory of this reply back.
      state = State.READY;
      if (cursor.place().block() >= from.parser().end()) {
        dropStream();
      } else {
        underestimated = true;
      }
    } catch (FetchException e) {
      // The owner may have evicted and restarted this stream. So a mismatch is an error only in
      // the first reply.
      dropStream();
      if (from.isAtFirstReply()) {
        onFailure(e);
      }
    } finally {
      free(chunk);
    }
  }

  void onCreditFailed(PendingChunk chunk, Throwable error) {
    free(chunk);
    if (chunk.stream() == stream) {
      onFailure(error);
    }
  }

  /** Goes back to bytes that failed their checksum, and drops all that came after them. */
  void onBadChecksum(Unread damaged, FetchException error) {
    dropUnread();
    cursor.moveTo(damaged.pieces().from());
    onFailure(error);
  }

  private void onFailure(Throwable error) {
    dropStream();
    if (state == State.STOPPED) {
      return;
    }
    faults = Faults.SINCE_LAST_REPLY;
    Duration pause = policy.retryOwner(fetch.retries(), error);
    if (pause == null) {
      stop(error);
      return;
    }
    LOG.warn("Fetching again from {}: {}", fetch.owner().name(), Futures.describe(error));
    pause(State.BACKING_OFF, pause, disconnected());
  }

  private void pause(State during, Duration pause, State after) {
    state = pause.isZero() ? after : during;
    int number = ++pauses;
    if (!pause.isZero()) {
      // A reply or a fault may end this pause early, and another may have begun since.
      actions.schedule(pause, () -> state = state == during && number == pauses ? after : state);
    }
  }

  void stop(Throwable cause) {
    dropStream();
    state = State.STOPPED;
    stopCause = stopCause != null ? stopCause : cause;
  }

  /** The caller releases its delivery. */
  @Nullable Unread take() {
    Unread first = unread.poll();
    heldBytes -= first == null ? 0 : first.frees();
    return first;
  }

  /** Lets go of all that has arrived, and moves the cursor back before it. */
  void dropUnread() {
    dropStream();
    if (hasUnread()) {
      cursor.moveTo(unread.element().pieces().from());
    }
    for (Unread each = take(); each != null; each = take()) {
      each.delivery().release();
    }
  }

  /** The stream's credits that are still in flight give their memory back as they end. */
  private void dropStream() {
    if (stream != null) {
      stream.earlyAnswers().forEach(answer -> free(answer.chunk()));
      stream = null;
    }
  }

  private void free(PendingChunk chunk) {
    heldBytes -= chunk.size();
    chunk.release();
  }
}
