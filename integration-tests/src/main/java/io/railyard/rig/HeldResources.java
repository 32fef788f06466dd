package io.railyard.rig;

import static java.util.Objects.requireNonNull;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;

/** Lists the descriptors and the transport resources that a cluster's process holds. */
public final class HeldResources {
  private HeldResources() {}

  /**
   * Returns the targets of the process's descriptors. A descriptor that is closed meanwhile gives
   * an empty string.
   */
  public static List<String> descriptors(ProcessHandle process) {
    return Stream.of(requireNonNull(new File("/proc/" + process.pid() + "/fd").listFiles()))
        .map(HeldResources::target)
        .toList();
  }

  private static String target(File descriptor) {
    try {
      return Files.readSymbolicLink(descriptor.toPath()).toString();
    } catch (IOException closedMeanwhile) {
      return "";
    }
  }

  /** The transport's {@code Usage} in this executor, or null if it has not joined. */
  public static @Nullable Object usage() throws ReflectiveOperationException {
    Object scope =
        PrivateFields.read(SparkEnv.get().shuffleManager(), "runtime", "executor", "scope");
    return scope == null ? null : scope.getClass().getMethod("usage").invoke(scope);
  }

  /**
   * Returns the named figures of {@link #usage}, or an empty map if the executor has not joined.
   */
  public static Map<String, Long> figures(String... names) throws ReflectiveOperationException {
    Map<String, Long> figures = new TreeMap<>();
    Object usage = usage();
    for (int i = 0; usage != null && i < names.length; i++) {
      Number figure = (Number) usage.getClass().getMethod(names[i]).invoke(usage);
      figures.put(names[i], figure.longValue());
    }
    return figures;
  }
}
