package io.railyard.rig;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A standalone cluster that is already running, and that applications may share.
 *
 * @param workers for each worker, its process or an ancestor that is its alone
 * @param localDir under which all the workers keep shuffle files
 */
public record Standalone(String url, List<ProcessHandle> workers, Path localDir) {
  /** An application's live executors on one worker. */
  public static List<ProcessHandle> executors(ProcessHandle worker, String applicationId) {
    return worker.descendants().filter(process -> runs(process, applicationId)).toList();
  }

  List<ProcessHandle> executors(String applicationId) {
    return workers.stream().flatMap(worker -> executors(worker, applicationId).stream()).toList();
  }

  /**
   * Whether the process runs that application. {@link ProcessHandle#info} omits the arguments of so
   * long a command.
   */
  private static boolean runs(ProcessHandle process, String applicationId) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid(), "cmdline"), ISO_8859_1)
          .contains("--app-id\0" + applicationId + "\0");
    } catch (IOException ended) {
      return false;
    }
  }
}
