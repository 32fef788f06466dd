package io.railyard.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A busy host only makes things later, so the times have lower bounds alone. */
final class ProxyTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  @Test
  void aReplyComesWholeAndNoSoonerThanTheRoundTrip() throws Exception {
    assertThat(seconds(Duration.ofMillis(200), Double.POSITIVE_INFINITY, 1, 8 << 20))
        .isGreaterThanOrEqualTo(0.2);
  }

  @Test
  void connectionsShareTheRate() throws Exception {
    assertThat(seconds(Duration.ZERO, 10e6, 3, 1_000_000)).isGreaterThanOrEqualTo(0.3);
  }

  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void oneConnectionHasMoreInFlightThanLinuxWouldAllowIt() throws Exception {
    int length = 48 << 20;
    try (ServerSocket server = new ServerSocket(0, 1, LOOPBACK);
        Proxy proxy = new Proxy(Duration.ofHours(1), Double.POSITIVE_INFINITY);
        Socket client = new Socket(LOOPBACK, proxy.route(server.getLocalPort()));
        Socket sender = server.accept()) {
      sender.getOutputStream().write(new byte[length]);
      while (proxy.carried() < length) {
        Thread.onSpinWait();
      }
      assertThat(client.getInputStream().available()).isZero();
    }
  }

  /** How long it takes for each connection to send a byte and get its reply. */
  private static double seconds(Duration roundTrip, double rate, int connections, int length)
      throws IOException, InterruptedException, ExecutionException {
    byte[] reply = new byte[length];
    new SplittableRandom(1).nextBytes(reply);
    ExecutorService threads = Executors.newCachedThreadPool();
    try (ServerSocket server = new ServerSocket(0, connections, LOOPBACK);
        Proxy proxy = new Proxy(roundTrip, rate)) {
      int port = proxy.route(server.getLocalPort());
      long start = System.nanoTime();
      List<Future<byte[]>> ends = new ArrayList<>();
      for (int i = 0; i < connections; i++) {
        ends.add(threads.submit(() -> answer(server, reply)));
        ends.add(threads.submit(() -> ask(port)));
      }
      for (Future<byte[]> end : ends) {
        assertThat(Arrays.mismatch(end.get(), reply)).isEqualTo(-1);
      }
      return (System.nanoTime() - start) / 1e9;
    } finally {
      threads.shutdownNow();
    }
  }

  private static byte[] answer(ServerSocket server, byte[] reply) throws IOException {
    try (Socket socket = server.accept()) {
      assertThat(socket.getInputStream().read()).isEqualTo(7);
      socket.getOutputStream().write(reply);
      return reply;
    }
  }

  private static byte[] ask(int port) throws IOException {
    try (Socket socket = new Socket(LOOPBACK, port)) {
      socket.getOutputStream().write(7);
      return socket.getInputStream().readAllBytes();
    }
  }
}
