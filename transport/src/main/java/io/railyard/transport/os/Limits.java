package io.railyard.transport.os;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** This process's resource limits, as {@code ulimit} shows them. */
public final class Limits {
  public static final long UNLIMITED = Long.MAX_VALUE;

  /** A distribution of Spark keeps about 300 jars open. */
  private static final int JVM_DESCRIPTORS = 384;

  private static final int LEAST_DESCRIPTORS = 64;
  private static final long DESCRIPTORS = readDescriptors();

  private Limits() {}

  /** The soft {@code RLIMIT_MEMLOCK} in bytes, whether or not this process is exempt from it. */
  public static long memlock() throws IOException {
    return soft("locked memory");
  }

  /**
   * The descriptors that {@code ulimit -n} leaves after an allowance for the JVM's own. It is
   * effectively unlimited if the system reports no limit.
   */
  public static long descriptors() {
    return DESCRIPTORS;
  }

  private static long readDescriptors() {
    try {
      return Math.max(LEAST_DESCRIPTORS, soft("open files") - JVM_DESCRIPTORS);
    } catch (IOException notLinux) {
      return UNLIMITED;
    }
  }

  private static long soft(String name) throws IOException {
    Matcher limit =
        Pattern.compile("Max " + name + "\\s+(\\d{1,18})\\s")
            .matcher(Files.readString(Path.of("/proc/self/limits")));
    return limit.find() ? Long.parseLong(limit.group(1)) : UNLIMITED;
  }
}
