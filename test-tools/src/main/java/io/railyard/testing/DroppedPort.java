package io.railyard.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;

/** A port whose connections the kernel drops, as a firewall would: its listener's queue is full. */
public final class DroppedPort implements AutoCloseable {
  private final ServerSocket listener;
  private final List<Socket> queued = new ArrayList<>();

  /** On the loopback address. 0 is any free port. */
  public DroppedPort(int port) throws IOException {
    listener = new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
    try {
      while (true) {
        queued.add(new Socket());
        queued.get(queued.size() - 1).connect(listener.getLocalSocketAddress(), 200);
      }
    } catch (SocketTimeoutException expected) {
      // The queue is full.
    }
  }

  public int port() {
    return listener.getLocalPort();
  }

  @Override
  public void close() throws IOException {
    for (Socket socket : queued) {
      socket.close();
    }
    listener.close();
  }
}
