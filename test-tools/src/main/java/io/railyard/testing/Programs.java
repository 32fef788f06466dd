package io.railyard.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.List;

/** Runs other programs to their end. */
public final class Programs {
  private Programs() {}

  /** Returns what the program printed. If it fails, throws an exception with that text. */
  public static String run(ProcessBuilder command) throws IOException, InterruptedException {
    Process process = command.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
    if (process.waitFor() != 0) {
      throw new IOException(command.command().get(0) + " failed: " + output);
    }
    return output;
  }

  public static String run(List<String> command) throws IOException, InterruptedException {
    return run(new ProcessBuilder(command));
  }
}
