package io.railyard.testing;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** One direction of a connection through a {@link Proxy}. The proxy's lock guards it. */
final class Flow {
  static final int PAGE = 256 << 10;

  /** The connection number of a flow from a client, to which no fault applies. */
  static final int FROM_CLIENT = -2;

  private static final int MOST_PER_TURN = 4 * PAGE;

  /** Twice the largest window that Linux gives a connection by default. */
  private static final int MOST_HELD = 64 << 20;

  /** {@code finishes} is the page, if any, that can be reused once these bytes are written. */
  private record Packet(ByteBuffer bytes, long due, @Nullable ByteBuffer finishes) {}

  final int connection;
  private final Proxy proxy;
  private final SocketChannel source;
  private final SocketChannel target;
  private final Shaper shaper;
  private final Deque<Packet> packets = new ArrayDeque<>();
  private @Nullable ByteBuffer filling;
  private @Nullable Packet stalled;
  private int held;
  private boolean cut;
  private boolean blocked;
  private boolean ended;
  private boolean over;

  Flow(Proxy proxy, int connection, SocketChannel source, SocketChannel target, Shaper shaper) {
    this.proxy = proxy;
    this.connection = connection;
    this.source = source;
    this.target = target;
    this.shaper = shaper;
  }

  /** Takes one turn's bytes from the source. */
  void receive() {
    int turn = Math.min(shaper.turn(), MOST_PER_TURN);
    int taken = 0;
    // A read that leaves room in its page has emptied the socket, or used up the turn.
    do {
      taken += read(Math.min(turn - taken, proxy.maxRead()));
    } while (filling == null && taken < turn && !cut && stalled == null);
  }

  private int read(int most) {
    ByteBuffer page = filling;
    if (page == null) {
      page = proxy.takePage();
      filling = page;
    }
    int start = page.position();
    int count;
    try {
      count = source.read(page.limit(start + Math.min(PAGE - start, most)));
    } catch (IOException reset) {
      count = -1;
    }
    if (count <= 0) {
      ended |= count < 0;
      return 0;
    }
    boolean full = page.position() == PAGE;
    long due = shaper.send(count, System.nanoTime());
    Packet packet = new Packet(page.slice(start, count), due, full ? page : null);
    switch (proxy.inspect(this, packet.bytes())) {
      case NONE, FLIP -> packets.add(packet);
      case STALL -> stalled = packet;
      case CUT -> {
        cut = true;
        ended = true;
      }
    }
    held += count;
    filling = full ? null : page;
    return count;
  }

  /** Ends a stall, if there is one. */
  void resume() {
    if (stalled != null) {
      packets.add(stalled);
      stalled = null;
    }
  }

  /** The target's socket has room again. */
  void unblock() {
    blocked = false;
  }

  void deliver(long now) {
    if (blocked) {
      return;
    }
    try {
      for (Packet next; (next = packets.peek()) != null && next.due() <= now; packets.remove()) {
        held -= target.write(next.bytes());
        if (next.bytes().hasRemaining()) {
          blocked = true;
          return;
        }
        if (next.finishes() != null) {
          proxy.recycle(next.finishes());
        }
      }
      if (ended && !over && packets.isEmpty()) {
        over = true;
        target.shutdownOutput();
      }
    } catch (IOException reset) {
      packets.clear();
      ended = true;
      over = true;
    }
  }

  boolean isOver() {
    return over;
  }

  boolean isCut() {
    return cut;
  }

  int sourceOps(long now) {
    return !ended && stalled == null && held < MOST_HELD && shaper.nanosUntilRoom(now) <= 0
        ? SelectionKey.OP_READ
        : 0;
  }

  int targetOps() {
    return blocked ? SelectionKey.OP_WRITE : 0;
  }

  /** How long this flow has nothing to do, unless a socket becomes ready. */
  long idleNanos(long now) {
    Packet next = packets.peek();
    long untilDue = next == null || blocked ? Long.MAX_VALUE : next.due() - now;
    long untilRoom = shaper.nanosUntilRoom(now);
    return untilRoom > 0 ? Math.min(untilDue, untilRoom) : untilDue;
  }
}
