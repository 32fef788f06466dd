package io.railyard.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A TCP proxy for servers on loopback. It can delay bytes and limit their rate, record them, and
 * inject faults into what a server sends. Connections are numbered from 0 as they are accepted.
 *
 * <p>One thread moves all the bytes, and any thread may call. Bytes are delayed but TCP's
 * acknowledgements are not, so there is no slow start, and TCP's window does not limit what is in
 * flight.
 */
public class Proxy implements AutoCloseable {
  /** In place of a connection's number: counts the bytes of all connections together. */
  public static final int ANY = -1;

  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  private static final long MILLISECOND = 1_000_000;
  private static final long NAP_NANOS = 200_000;

  /** Small, so that a server feels a slow link or a stall as it would on a real network. */
  private static final int SLOW_RECEIVE_BUFFER = 256 << 10;

  private static final int FAULTY_RECEIVE_BUFFER = 64 << 10;

  enum Effect {
    NONE,
    FLIP,
    STALL,
    CUT
  }

  private record Fault(Effect effect, AtomicLong after) {}

  private record Route(InetSocketAddress server, Shaper there, Shaper back) {}

  /** The flow that reads from a socket, and the flow that writes to it. */
  private record End(Flow in, Flow out) {}

  private record Connection(SelectionKey client, SelectionKey server, Flow there, Flow back) {
    void close() throws IOException {
      client.channel().close();
      server.channel().close();
    }
  }

  private final Duration delay;
  private final Selector selector = Selector.open();
  private final Deque<ByteBuffer> pool = new ArrayDeque<>();
  private final Map<Integer, Fault> faults = new ConcurrentHashMap<>();
  private final Map<Flow, StringBuilder> recordings = new HashMap<>();
  private final AtomicInteger accepted = new AtomicInteger();
  private final AtomicInteger struck = new AtomicInteger();
  private final AtomicLong carried = new AtomicLong();
  private final AtomicLong forwarded = new AtomicLong();
  private final CompletableFuture<?> running;

  /** Guarded by this proxy's lock, as are the recordings and the state of the flows. */
  private final List<Connection> connections = new ArrayList<>();

  private volatile long threadId;
  private volatile double rate;
  private volatile boolean faulty;
  private volatile boolean recording;
  private volatile boolean closed;
  private volatile int port;

  /**
   * A long or slow link, to which {@link #route} adds servers.
   *
   * @param rate in bytes a second, each way on each route; it may be infinite
   */
  public Proxy(Duration roundTrip, double rate) throws IOException {
    this.delay = roundTrip.dividedBy(2);
    this.rate = rate;
    running = CompletableFuture.runAsync(this::run, this::start);
  }

  /** A link to one server, with no delay and no limit, for tests of faults. */
  public Proxy(InetSocketAddress listen, InetSocketAddress server) throws IOException {
    this(Duration.ZERO, Double.POSITIVE_INFINITY);
    faulty = true;
    route(listen, server);
  }

  private void start(Runnable task) {
    Thread thread = new Thread(task, "proxy");
    threadId = thread.getId();
    thread.setDaemon(true);
    thread.start();
  }

  /** Returns a new port that leads to the server's. All its connections share the rate. */
  public int route(int serverPort) throws IOException {
    route(new InetSocketAddress(LOOPBACK, 0), new InetSocketAddress(LOOPBACK, serverPort));
    return port;
  }

  private void route(InetSocketAddress listen, InetSocketAddress server) throws IOException {
    ServerSocketChannel listener = ServerSocketChannel.open();
    listener.bind(listen).configureBlocking(false);
    listener.register(
        selector,
        SelectionKey.OP_ACCEPT,
        new Route(server, new Shaper(delay, () -> rate), new Shaper(delay, () -> rate)));
    selector.wakeup();
    port = listener.socket().getLocalPort();
  }

  /** The port of the latest route. */
  public int port() {
    return port;
  }

  public void setRate(double bytesPerSecond) {
    rate = bytesPerSecond;
    selector.wakeup();
  }

  /** Cuts a connection once the server has sent that many more bytes on it. */
  public void cutAfter(int connection, long bytes) {
    faults.put(connection, new Fault(Effect.CUT, new AtomicLong(bytes)));
  }

  /** Inverts the byte that follows that many more. */
  public void flipAfter(int connection, long bytes) {
    faults.put(connection, new Fault(Effect.FLIP, new AtomicLong(bytes)));
  }

  /** Stops taking what the server sends, and keeps the connection open, until {@link #heal}. */
  public void stallAfter(int connection, long bytes) {
    faults.put(connection, new Fault(Effect.STALL, new AtomicLong(bytes)));
  }

  /** Cuts every connection that is open. */
  public synchronized void cutAll() throws IOException {
    for (Connection each : connections) {
      each.close();
    }
    connections.clear();
    selector.wakeup();
  }

  /** Ends all stalls, and drops the faults that have not happened yet. */
  public synchronized void heal() {
    faults.clear();
    connections.forEach(each -> each.back().resume());
    selector.wakeup();
  }

  /** How many faults have really happened. */
  public int struck() {
    return struck.get();
  }

  public int connections() {
    return accepted.get();
  }

  /** The bytes taken so far, in both directions. */
  public long carried() {
    return carried.get();
  }

  /** The bytes taken so far from servers. */
  public long forwarded() {
    return forwarded.get();
  }

  public long cpuNanos() {
    return ManagementFactory.getThreadMXBean().getThreadCpuTime(threadId);
  }

  /** Starts or stops keeping a copy of what passes, in both directions. */
  public void record(boolean on) {
    recording = on;
  }

  /** Whether those bytes have passed while the proxy was recording. */
  public synchronized boolean saw(byte[] bytes) {
    String wanted = new String(bytes, ISO_8859_1);
    return recordings.values().stream().anyMatch(seen -> seen.indexOf(wanted) >= 0);
  }

  /** Counts and records the bytes that a flow has just read, and applies any fault to them. */
  Effect inspect(Flow flow, ByteBuffer bytes) {
    carried.addAndGet(bytes.remaining());
    if (recording) {
      recordings
          .computeIfAbsent(flow, unused -> new StringBuilder())
          .append(ISO_8859_1.decode(bytes.duplicate()));
    }
    if (flow.connection == Flow.FROM_CLIENT) {
      return Effect.NONE;
    }
    forwarded.addAndGet(bytes.remaining());
    Effect effect = inject(faults.get(flow.connection), bytes);
    return effect != Effect.NONE ? effect : inject(faults.get(ANY), bytes);
  }

  private Effect inject(@Nullable Fault fault, ByteBuffer bytes) {
    long at = fault == null ? -1 : fault.after().getAndAdd(-bytes.remaining());
    if (fault == null || at < 0 || at >= bytes.remaining()) {
      return Effect.NONE;
    }
    struck.incrementAndGet();
    if (fault.effect() == Effect.FLIP) {
      bytes.put((int) at, (byte) ~bytes.get((int) at));
    }
    return fault.effect();
  }

  /** A cut or a stall withholds a whole read, so reads are short while a fault is set. */
  int maxRead() {
    return faults.isEmpty() ? Integer.MAX_VALUE : 16 << 10;
  }

  ByteBuffer takePage() {
    return pool.isEmpty() ? ByteBuffer.allocateDirect(Flow.PAGE) : pool.pop().clear();
  }

  void recycle(ByteBuffer page) {
    pool.push(page);
  }

  private void run() {
    try (selector) {
      try {
        while (!closed) {
          await(deliver());
          for (SelectionKey key : selector.selectedKeys()) {
            if (key.attachment() instanceof Route route) {
              accept((ServerSocketChannel) key.channel(), route);
            } else if (key.attachment() instanceof End end) {
              serve(key, end);
            }
          }
          selector.selectedKeys().clear();
        }
      } finally {
        for (SelectionKey key : List.copyOf(selector.keys())) {
          key.channel().close();
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A selector waits in whole milliseconds, which is too coarse for short delays. */
  private void await(long nanos) throws IOException {
    if (nanos >= MILLISECOND) {
      selector.select(Math.min(nanos / MILLISECOND, 1000));
    } else if (selector.selectNow() == 0 && nanos > 0) {
      LockSupport.parkNanos(Math.min(nanos, NAP_NANOS));
    }
  }

  private synchronized void accept(ServerSocketChannel listener, Route route) throws IOException {
    SocketChannel client = listener.accept();
    if (client == null) {
      return;
    }
    int number = accepted.getAndIncrement();
    SocketChannel server = SocketChannel.open();
    SelectionKey clientKey = register(client);
    try {
      if (faulty || Double.isFinite(rate)) {
        server.setOption(
            StandardSocketOptions.SO_RCVBUF, faulty ? FAULTY_RECEIVE_BUFFER : SLOW_RECEIVE_BUFFER);
      }
      server.connect(route.server());
    } catch (IOException refused) {
      server.close();
      client.close();
      return;
    }
    SelectionKey serverKey = register(server);
    Flow there = new Flow(this, Flow.FROM_CLIENT, client, server, route.there());
    Flow back = new Flow(this, number, server, client, route.back());
    clientKey.attach(new End(there, back));
    serverKey.attach(new End(back, there));
    connections.add(new Connection(clientKey, serverKey, there, back));
  }

  private SelectionKey register(SocketChannel socket) throws IOException {
    socket.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
    return socket.register(selector, 0);
  }

  private synchronized void serve(SelectionKey key, End end) {
    if (key.isValid() && key.isWritable()) {
      end.out().unblock();
    }
    if (key.isValid() && key.isReadable()) {
      end.in().receive();
    }
  }

  /** Writes what is due, and returns the nanoseconds until there is more to do. */
  private synchronized long deliver() throws IOException {
    long wait = Long.MAX_VALUE;
    long now = System.nanoTime();
    for (var all = connections.iterator(); all.hasNext(); ) {
      Connection each = all.next();
      each.there().deliver(now);
      each.back().deliver(now);
      if (each.back().isOver() && (each.there().isOver() || each.back().isCut())) {
        each.close();
        all.remove();
      } else {
        each.client().interestOps(each.there().sourceOps(now) | each.back().targetOps());
        each.server().interestOps(each.back().sourceOps(now) | each.there().targetOps());
        wait = Math.min(wait, Math.min(each.there().idleNanos(now), each.back().idleNanos(now)));
      }
    }
    return wait - (System.nanoTime() - now);
  }

  @Override
  public void close() {
    closed = true;
    selector.wakeup();
    running.join();
  }
}
