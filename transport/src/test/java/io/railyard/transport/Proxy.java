package io.railyard.transport;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Forwards loopback connections to a worker, and breaks the ones it is told to, by number. */
final class Proxy implements AutoCloseable {
  private final WorkerAddress target;
  private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final Map<Integer, AtomicLong> allowances = new ConcurrentHashMap<>();
  private final Set<Integer> stalled = ConcurrentHashMap.newKeySet();
  private final AtomicInteger cuts = new AtomicInteger();
  private final CountDownLatch closed = new CountDownLatch(1);

  Proxy(WorkerAddress target) throws IOException {
    this.target = target;
    spawn(this::accept);
  }

  WorkerAddress address() {
    return new WorkerAddress(target.id(), "127.0.0.1", server.getLocalPort());
  }

  /** Cuts a connection once the worker has sent that many more bytes on it. */
  void cutAfter(int connection, long bytes) {
    allowances.put(connection, new AtomicLong(bytes));
  }

  /** Stops taking what the worker sends on a connection, and keeps it open. */
  void stall(int connection) {
    stalled.add(connection);
  }

  int cuts() {
    return cuts.get();
  }

  private Boolean accept() throws IOException {
    for (int number = 0; !server.isClosed(); number++) {
      int connection = number;
      Socket client = server.accept();
      Socket worker = new Socket();
      worker.setReceiveBufferSize(64 << 10);
      worker.connect(new InetSocketAddress(target.host(), target.port()));
      sockets.addAll(List.of(client, worker));
      spawn(() -> pump(client, worker, -1));
      spawn(() -> pump(worker, client, connection));
    }
    return true;
  }

  private Boolean pump(Socket from, Socket to, int connection)
      throws IOException, InterruptedException {
    try (from;
        to) {
      to.setTcpNoDelay(true);
      byte[] buffer = new byte[16 << 10];
      for (int count; (count = from.getInputStream().read(buffer)) >= 0; ) {
        if (stalled.contains(connection)) {
          closed.await();
        }
        AtomicLong allowance = allowances.get(connection);
        if (allowance != null && allowance.addAndGet(-count) < 0) {
          cuts.incrementAndGet();
          break;
        }
        to.getOutputStream().write(buffer, 0, count);
      }
    }
    return true;
  }

  private static void spawn(Callable<Boolean> work) {
    Thread thread = new Thread(new FutureTask<>(work));
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    closed.countDown();
    server.close();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
