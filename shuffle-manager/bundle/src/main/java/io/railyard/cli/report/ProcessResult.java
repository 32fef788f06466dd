package io.railyard.cli.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** What a program on this host printed, and how it ended. */
record ProcessResult(int exit, String out, String err) {
  /** Runs a program. Throws if it is missing, or does not exit within the limit. */
  static ProcessResult run(List<String> command, Duration limit)
      throws IOException, InterruptedException {
    Process process = new ProcessBuilder(command).start();
    try {
      process.getOutputStream().close();
      CompletableFuture<String> out = read(process.getInputStream());
      CompletableFuture<String> err = read(process.getErrorStream());
      if (!process.waitFor(limit.toSeconds(), SECONDS)) {
        throw new IOException("it did not end within " + limit.toSeconds() + " s");
      }
      return new ProcessResult(process.exitValue(), out.join(), err.join());
    } finally {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
    }
  }

  private static CompletableFuture<String> read(InputStream stream) {
    return Futures.on(ReadChecker.THREADS, () -> new String(stream.readAllBytes(), UTF_8));
  }
}
