package io.railyard.bench.transport;

import io.railyard.testing.Programs;
import java.io.IOException;
import java.net.ServerSocket;
import java.util.function.IntFunction;

/** Runs a native benchmark that has a server and a client, such as {@code ib_read_bw}. */
final class Perftest {
  private static final int MAX_ATTEMPTS = 50;

  private Perftest() {}

  /** Starts the server, runs the client against loopback, and returns the client's last line. */
  static String run(IntFunction<ProcessBuilder> server, IntFunction<ProcessBuilder> client)
      throws IOException, InterruptedException {
    int port;
    try (ServerSocket free = new ServerSocket(0)) {
      port = free.getLocalPort();
    }
    Process serving =
        server
            .apply(port)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
    try {
      // A server prints nothing when it starts to listen, so the client retries.
      for (int attempt = 1; ; attempt++) {
        Thread.sleep(200);
        ProcessBuilder command = client.apply(port);
        command.command().add("127.0.0.1");
        try {
          String output = Programs.run(command);
          return output.substring(output.lastIndexOf('\n') + 1);
        } catch (IOException e) {
          if (attempt == MAX_ATTEMPTS || !serving.isAlive()) {
            throw e;
          }
        }
      }
    } finally {
      serving.destroy();
    }
  }
}
