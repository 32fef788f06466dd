package io.railyard.transport.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Identifies a process across hosts, pid namespaces and reuse of its pid. A match proves nothing by
 * itself: a lane is still chosen only after a trial read.
 *
 * @param started clock ticks from boot to the start of the process, to detect a reused pid
 */
public record ProcessId(String bootId, String pidNamespace, long pid, long started) {
  private static final Pattern ENCODED = Pattern.compile("(\\S+) (\\S+) (\\d{1,10}) (\\d{1,18})");
  private static final int START_TIME_AFTER_NAME = 19;

  public static ProcessId current() throws IOException {
    long pid = ProcessHandle.current().pid();
    return new ProcessId(
        Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip(),
        Files.readSymbolicLink(Path.of("/proc/self/ns/pid")).toString(),
        pid,
        startOf(pid));
  }

  public byte[] encode() {
    return (bootId + " " + pidNamespace + " " + pid + " " + started).getBytes(UTF_8);
  }

  public static ProcessId decode(byte[] encoded) throws IOException {
    Matcher match = ENCODED.matcher(new String(encoded, UTF_8));
    if (!match.matches()) {
      throw new IOException("the peer's process id is malformed");
    }
    return new ProcessId(
        match.group(1),
        match.group(2),
        Long.parseLong(match.group(3)),
        Long.parseLong(match.group(4)));
  }

  /**
   * Decodes a peer's id. Throws with the reason unless the peer is alive, on this host and in this
   * pid namespace.
   */
  public ProcessId neighbour(byte[] encoded) throws IOException {
    ProcessId peer = decode(encoded);
    if (!peer.bootId.equals(bootId)) {
      throw new IOException("the peer is on another host");
    }
    if (!peer.pidNamespace.equals(pidNamespace)) {
      throw new IOException("the peer is in another pid namespace");
    }
    peer.checkAlive();
    return peer;
  }

  /** Throws unless the pid still belongs to the process that this id describes. */
  public void checkAlive() throws IOException {
    if (startOf(pid) != started) {
      throw new IOException("pid " + pid + " belongs to another process");
    }
  }

  public Path proc(String entry) {
    return Path.of("/proc/" + pid, entry);
  }

  private static long startOf(long pid) throws IOException {
    // Read the main thread's stat file. An emulator fakes the process-level file for the process
    // itself, so its peers would see a different start time.
    String stat = Files.readString(Path.of("/proc/" + pid + "/task/" + pid + "/stat"), ISO_8859_1);
    return Long.parseLong(
        stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1)[START_TIME_AFTER_NAME]);
  }
}
