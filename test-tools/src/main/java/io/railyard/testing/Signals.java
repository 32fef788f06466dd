package io.railyard.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Stops and resumes processes that the caller started, as a long garbage collection would. */
public final class Signals {
  private Signals() {}

  /** Sends SIGSTOP, and waits until every thread has stopped. Throws if the process has ended. */
  public static void freeze(long pid) throws IOException, InterruptedException {
    send("STOP", pid);
    while (!isFrozen(pid)) {
      Thread.sleep(10);
    }
  }

  public static void thaw(long pid) throws IOException, InterruptedException {
    send("CONT", pid);
  }

  public static boolean isFrozen(long pid) throws IOException {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + pid + "/task"))) {
      for (Path thread : threads.toList()) {
        try {
          if (!Files.readString(thread.resolve("status")).contains("T (stopped)")) {
            return false;
          }
        } catch (NoSuchFileException threadEnded) {
          return false;
        }
      }
    }
    return true;
  }

  /** Sends a signal, such as {@code "STOP"}, to all the processes at once. */
  public static void send(String name, long... pids) throws IOException, InterruptedException {
    String targets = Arrays.stream(pids).mapToObj(pid -> " " + pid).collect(Collectors.joining());
    Programs.run(List.of("sh", "-c", "kill -" + name + targets));
  }
}
