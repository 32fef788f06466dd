package io.railyard.shuffle.fetch.lane;

import io.railyard.shuffle.fetch.source.Delivery;
import io.railyard.shuffle.fetch.source.ReceiveBudget;
import io.railyard.transport.memory.Slice;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Divides one reader's memory among its owners: it chooses which owner gets the next credit, and
 * whose bytes are read next. The lock of its {@link LaneSource} guards it.
 *
 * <p>A reader cannot leave a block half read. So an owner that gets any memory has enough reserved
 * for a whole block, up to half of the reader's share. The reader begins a block that has not fully
 * arrived only if the block is too large ever to do so, or if waiting for it delays no other owner.
 */
final class CreditScheduler {
  private static final int MAX_ACTIVE = 256;

  /** The most owners that are connecting, or connected and waiting for memory. */
  private static final int MAX_STANDING_BY = 32;

  /** An owner that takes longer to connect no longer counts as standing by. */
  private static final Duration SLOW_TO_CONNECT = Duration.ofMillis(100);

  /** An owner that has sent nothing for this long may be gone. */
  private static final Duration SILENT = Duration.ofSeconds(1);

  /**
   * The owner with the fewest bytes in flight comes first, so that every link is busy. Among equals
   * it is the owner with the most left, so that all finish together.
   */
  private static final Comparator<PeerFetch> CREDIT_ORDER =
      Comparator.comparingLong(PeerFetch::bytesInFlight)
          .thenComparingInt(peer -> Long.numberOfLeadingZeros(peer.bytesLeft()));

  private final ReceiveBudget budget;
  private final PeerFetch.Actions actions;
  private final Queue<PeerFetch> local = new ArrayDeque<>();
  private final Queue<PeerFetch> waiting = new ArrayDeque<>();
  private final List<PeerFetch> active = new ArrayList<>();

  /** The owner of the block that the reader is inside. */
  private @Nullable PeerFetch open;

  CreditScheduler(ReceiveBudget budget, PeerFetch.Actions actions) {
    this.budget = budget;
    this.actions = actions;
  }

  void add(PeerFetch peer) {
    boolean insideBlock = peer.fetch.cursor().isInsideBlock();
    (peer.isLocal() ? local : insideBlock ? active : waiting).add(peer);
    open = insideBlock ? peer : open;
  }

  void remove(PeerFetch peer) {
    open = peer == open ? null : open;
    (peer.isLocal() ? local : active).remove(peer);
  }

  boolean isEmpty() {
    return local.isEmpty() && waiting.isEmpty() && active.isEmpty();
  }

  boolean isOpen(PeerFetch peer) {
    return peer == open;
  }

  void onDelivered(PeerFetch peer, Delivery delivery) {
    open = delivery.endsMidBlock() ? peer : null;
    if (peer.isFinished()) {
      remove(peer);
    }
  }

  List<PeerFetch> silentPeers() {
    long now = System.nanoTime();
    return active.stream().filter(peer -> peer.silentNanos(now) >= SILENT.toNanos()).toList();
  }

  /** Sends the credits that there is memory for, and connects to further owners. */
  void fill() {
    long share = budget.share();
    int most = budget.credit();
    long free = share;
    long now = System.nanoTime();
    // While an owner is still connecting, those that connected first must not take all the memory.
    boolean connecting = false;
    Queue<PeerFetch> wanting = new PriorityQueue<>(CREDIT_ORDER);
    for (PeerFetch peer : active) {
      free -= reserved(peer, peer.heldBytes(), share);
      connecting |= peer.state() == PeerFetch.State.CONNECTING && isPrompt(peer, now);
      if (peer.wantedCredit(most) > 0) {
        wanting.add(peer);
      }
    }
    // If the first owner's credit does not fit, later owners get no new memory, or the first
    // would starve.
    boolean outOfMemory = false;
    for (PeerFetch peer = wanting.poll(); peer != null; peer = wanting.poll()) {
      int size = peer.wantedCredit(most);
      if (size == 0) {
        // Another reader's sample has just shrunk the window that both use.
        continue;
      }
      long held = peer.heldBytes();
      long more = reserved(peer, held + size, share) - reserved(peer, held, share);
      boolean entitled = more == 0 || (blocksReader(peer) && held + size <= share / 2);
      outOfMemory |= !entitled && more > free;
      if (entitled || !(outOfMemory || (connecting && held > 0))) {
        Slice slice = budget.tryAllocate(size);
        if (slice == null) {
          break;
        }
        free -= more;
        actions.send(peer, peer.newChunk(size, slice));
        if (peer.wantedCredit(most) > 0) {
          wanting.add(peer);
        }
      }
    }
    connectMore();
  }

  /** Whether the reader is inside this owner's block, and some of it has not been requested. */
  private boolean blocksReader(PeerFetch peer) {
    return peer == open && !peer.hasWholeBlock() && peer.bytesInFlight() < peer.bytesLeftOfBlock();
  }

  private static boolean isPrompt(PeerFetch peer, long now) {
    return peer.state() != PeerFetch.State.STOPPED
        && peer.silentNanos(now) < SLOW_TO_CONNECT.toNanos();
  }

  /** The part of the share that an owner takes while it holds that many bytes. */
  private static long reserved(PeerFetch peer, long held, long share) {
    return held == 0 ? 0 : Math.max(held, Math.min(peer.typicalBlock(), share / 2));
  }

  private void connectMore() {
    long now = System.nanoTime();
    int standingBy = 0;
    for (PeerFetch peer : active) {
      standingBy += peer.heldBytes() == 0 && isPrompt(peer, now) ? 1 : 0;
      peer.connectIfDue();
    }
    for (;
        standingBy < MAX_STANDING_BY && active.size() < MAX_ACTIVE && !waiting.isEmpty();
        standingBy++) {
      PeerFetch peer = waiting.remove();
      active.add(peer);
      peer.connectIfDue();
    }
  }

  /**
   * The owner to read from next, or a stopped one to hand back. Whole remote blocks come first,
   * since reading them makes room for more. Null if the reader has to wait.
   */
  @Nullable PeerFetch next() {
    if (open != null) {
      return open.hasUnread() || open.state() == PeerFetch.State.STOPPED || open.isLocal()
          ? open
          : null;
    }
    PeerFetch best = null;
    for (PeerFetch peer : active) {
      if (peer.state() == PeerFetch.State.STOPPED) {
        return peer;
      }
      if (peer.hasWholeBlock() && (best == null || peer.heldBytes() > best.heldBytes())) {
        best = peer;
      }
    }
    return best != null ? best : withoutWholeBlock();
  }

  /** This process's own blocks fill the time in which remote blocks become whole. */
  private @Nullable PeerFetch withoutWholeBlock() {
    for (PeerFetch peer : active) {
      if (peer.isBlocked()) {
        return peer;
      }
    }
    if (!local.isEmpty() || !waiting.isEmpty()) {
      return local.peek();
    }
    // Waiting inside a block delays no other owner once all that they have left fits in the share.
    boolean harmless =
        active.size() == 1
            || active.stream()
                    .mapToLong(peer -> peer.bytesLeft() + peer.heldBytes() - peer.bytesInFlight())
                    .sum()
                <= budget.share();
    return harmless
        ? active.stream()
            .filter(PeerFetch::hasUnread)
            .min(Comparator.comparingLong(PeerFetch::bytesLeftOfBlock))
            .orElse(null)
        : null;
  }

  /**
   * Exceeds the share by one credit, on the heap if need be, when the reader is idle and only
   * silent owners have credits in flight. So no reader waits for another reader's memory.
   */
  void exceedShare() {
    int most = budget.credit();
    long now = System.nanoTime();
    long inFlight = 0;
    PeerFetch best = null;
    for (PeerFetch peer : open != null ? List.of(open) : active) {
      if (peer.bytesInFlight() > 0 && peer.silentNanos(now) < SILENT.toNanos()) {
        return;
      }
      inFlight += peer.bytesInFlight();
      if (best == null
          && !peer.isLocal()
          && peer.bytesInFlight() == 0
          && peer.wantedCredit(most) > 0) {
        best = peer;
      }
    }
    if (best != null && inFlight < budget.share() + most) {
      actions.send(best, forceChunk(best));
    }
  }

  /** Makes the credit that an owner wants, whatever memory is left. */
  PendingChunk forceChunk(PeerFetch peer) {
    int size = peer.wantedCredit(budget.credit());
    return peer.newChunk(size, budget.tryAllocate(size));
  }

  void dropUnread() {
    local.forEach(PeerFetch::dropUnread);
    active.forEach(PeerFetch::dropUnread);
  }
}
