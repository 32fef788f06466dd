package io.railyard.shuffle.fetch;

import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Deadline;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * One reader's feeds: which gets the next credit, and which is read next. The reader's lock guards
 * it.
 *
 * <p>A reader cannot leave a block half read. So a feed that gets any memory is promised enough for
 * a whole block, and a block is begun early only if it will never be whole or that holds nobody up.
 */
final class CreditScheduler {
  private static final int MAX_ACTIVE = 256;

  /** Feeds that are connecting, or connected and waiting for memory. */
  private static final int MAX_STANDING_BY = 32;

  /** An owner that takes longer to connect to makes room for another to stand by. */
  static final Duration SLOW_TO_CONNECT = Duration.ofMillis(100);

  /** An owner that has said nothing for that long may never do so. */
  static final Duration QUIET = Duration.ofSeconds(1);

  /** Every link should be busy, and the owners should run dry together. */
  private static final Comparator<PeerFetch> NEEDIEST =
      Comparator.comparingLong(PeerFetch::inFlight)
          .thenComparingInt(feed -> Long.numberOfLeadingZeros(feed.left()));

  /** What a feed asks of its reader. None may block or call back. */
  interface Orders {
    void connect(PeerFetch feed);

    void send(PeerFetch feed, PendingChunk grant);

    /** Calls {@link #fill} then. */
    void wake(PeerFetch feed, Deadline moment);
  }

  private final ReceiveBudget allowance;
  private final Orders orders;
  private final Queue<PeerFetch> local = new ArrayDeque<>();
  private final Queue<PeerFetch> waiting = new ArrayDeque<>();
  private final List<PeerFetch> active = new ArrayList<>();
  private @Nullable PeerFetch open;

  CreditScheduler(ReceiveBudget allowance, Orders orders) {
    this.allowance = allowance;
    this.orders = orders;
  }

  void add(PeerFetch feed) {
    (feed.owner().isLocal() ? local : waiting).add(feed);
  }

  /** Adds a remote feed whose cursor may be inside the block that is being read. */
  void resume(PeerFetch feed) {
    if (feed.cursor().place().offset() > 0) {
      active.add(feed);
      open = feed;
    } else {
      add(feed);
    }
  }

  List<PeerFetch> active() {
    return active;
  }

  boolean isEmpty() {
    return local.isEmpty() && waiting.isEmpty() && active.isEmpty();
  }

  /** Notes that the reader has been given a feed's chunk. */
  void reading(PeerFetch feed, Delivery chunk) {
    open = chunk.part().endsMidBlock() ? feed : null;
    if (feed.isFinished()) {
      remove(feed);
    }
  }

  boolean isOpen(PeerFetch feed) {
    return feed == open;
  }

  /** Whether the reader is inside a block of any feed. */
  boolean hasOpen() {
    return open != null;
  }

  void remove(PeerFetch feed) {
    open = feed == open ? null : open;
    (feed.owner().isLocal() ? local : active).remove(feed);
  }

  /** Connects to owners and gives credits, as far as there is room. */
  void fill() {
    long share = allowance.share();
    int most = allowance.credit();
    long free = share;
    long now = System.nanoTime();
    // The owners that connect first must not take it all.
    boolean joining = false;
    Queue<PeerFetch> wanting = new PriorityQueue<>(NEEDIEST);
    for (PeerFetch feed : active) {
      free -= promised(feed, feed.held(), share);
      joining |= feed.isConnecting() && isPrompt(feed, now);
      if (feed.wants(most) > 0) {
        wanting.add(feed);
      }
    }
    // Once the neediest has to wait, the room is saved up for it.
    boolean saving = false;
    for (PeerFetch feed = wanting.poll(); feed != null; feed = wanting.poll()) {
      int size = feed.wants(most);
      if (size == 0) {
        // Another reader's sample has just shrunk the window that they share.
        continue;
      }
      long more = promised(feed, feed.held() + size, share) - promised(feed, feed.held(), share);
      boolean due = more == 0 || (holdsReaderUp(feed) && feed.held() + size <= share / 2);
      saving |= !due && more > free;
      if (due || !(saving || (joining && feed.held() > 0))) {
        Slice slice = allowance.tryAllocate(size);
        if (slice == null) {
          break;
        }
        free -= more;
        orders.send(feed, feed.grant(size, slice));
        if (feed.wants(most) > 0) {
          wanting.add(feed);
        }
      }
    }
    admit();
  }

  /** Whether the reader is inside a block of it, of which some is not yet asked for. */
  private boolean holdsReaderUp(PeerFetch feed) {
    return feed == open && !feed.hasWholeBlock() && feed.inFlight() < feed.leftOfBlock();
  }

  private static boolean isPrompt(PeerFetch feed, long now) {
    return feed.givenUp() == null && feed.quietNanos(now) < SLOW_TO_CONNECT.toNanos();
  }

  private static long promised(PeerFetch feed, long held, long share) {
    return held == 0 ? 0 : Math.max(held, Math.min(feed.typicalBlock(), share / 2));
  }

  private void admit() {
    long now = System.nanoTime();
    int standingBy = 0;
    for (PeerFetch feed : active) {
      standingBy += feed.held() == 0 && isPrompt(feed, now) ? 1 : 0;
      connectIfDue(feed);
      Deadline rested = feed.startsResting();
      if (rested != null) {
        orders.wake(feed, rested);
      }
    }
    for (; standingBy < MAX_STANDING_BY && active.size() < MAX_ACTIVE; standingBy++) {
      PeerFetch feed = waiting.poll();
      if (feed == null) {
        return;
      }
      active.add(feed);
      connectIfDue(feed);
    }
  }

  private void connectIfDue(PeerFetch feed) {
    if (feed.startsConnecting()) {
      orders.connect(feed);
    }
  }

  /** The feed to read, or to hand over, next. Null if the reader has to wait. */
  @Nullable PeerFetch next() {
    if (open != null) {
      return open.hasUnread() || open.givenUp() != null || open.owner().isLocal() ? open : null;
    }
    PeerFetch best = null;
    for (PeerFetch feed : active) {
      if (feed.givenUp() != null) {
        return feed;
      }
      if (feed.hasWholeBlock() && (best == null || feed.held() > best.held())) {
        best = feed;
      }
    }
    return best != null ? best : unfinished();
  }

  /** This process's own blocks fill the time in which remote ones become whole. */
  private @Nullable PeerFetch unfinished() {
    for (PeerFetch feed : active) {
      if (feed.isBlocked()) {
        return feed;
      }
    }
    if (!local.isEmpty() || !waiting.isEmpty()) {
      return local.peek();
    }
    // Waiting inside a block costs the other owners nothing once all that they have fits.
    boolean harmless =
        active.size() == 1
            || active.stream().mapToLong(feed -> feed.left() + feed.held() - feed.inFlight()).sum()
                <= allowance.share();
    return harmless
        ? active.stream()
            .filter(PeerFetch::hasUnread)
            .min(Comparator.comparingLong(PeerFetch::leftOfBlock))
            .orElse(null)
        : null;
  }

  /**
   * Gives a credit beyond the share, on the heap if need be, because the reader has nothing to read
   * and none on its way, but from owners that are quiet. So no reader waits for another's memory.
   */
  void overdraw() {
    int most = allowance.credit();
    long now = System.nanoTime();
    long held = 0;
    PeerFetch best = null;
    for (PeerFetch feed : open != null ? List.of(open) : active) {
      if (feed.inFlight() > 0 && feed.quietNanos(now) < QUIET.toNanos()) {
        return;
      }
      held += feed.inFlight();
      if (feed.inFlight() == 0 && feed.wants(most) > 0 && best == null) {
        best = feed;
      }
    }
    if (best != null && held < allowance.share() + most) {
      orders.send(best, grantAnyway(best));
    }
  }

  /** A credit for a feed that wants one, whatever memory is left. */
  PendingChunk grantAnyway(PeerFetch feed) {
    int size = feed.wants(allowance.credit());
    return feed.grant(size, allowance.tryAllocate(size));
  }

  void dropUnread() {
    local.forEach(PeerFetch::dropUnread);
    active.forEach(PeerFetch::dropUnread);
  }
}
