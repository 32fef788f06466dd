package io.railyard.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.HeldResources;
import io.railyard.rig.MiniCluster;
import java.io.File;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.UncheckedIOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.metrics.MetricsSystem;
import org.apache.spark.metrics.source.Source;

/**
 * A Spark plugin through which a test reads an executor's figures, even while its tasks are stuck.
 */
public final class Gauges implements SparkPlugin {
  @Override
  public DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      @Override
      public void init(PluginContext context, Map<String, String> unused) {
        Path folder = Path.of(context.conf().get(ClusterSpec.HOME), "gauges");
        Thread thread = new Thread(new FutureTask<>(() -> serve(folder, context.executorID())));
        thread.setDaemon(true);
        thread.start();
      }
    };
  }

  private static Void serve(Path folder, String executor)
      throws IOException, ReflectiveOperationException {
    try (ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
      Files.writeString(
          Files.createDirectories(folder)
              .resolve(
                  executor + " " + ProcessHandle.current().pid() + " " + server.getLocalPort()),
          SparkEnv.get().blockManager().diskBlockManager().localDirs()[0].toString());
      while (true) {
        try (Socket socket = server.accept();
            ObjectOutputStream out = new ObjectOutputStream(socket.getOutputStream())) {
          out.writeObject(figures());
        }
      }
    }
  }

  private static List<String[]> live(MiniCluster cluster) {
    return Stream.ofNullable(cluster.home().resolve("gauges").toFile().list())
        .flatMap(Arrays::stream)
        .map(name -> name.split(" ", -1))
        .filter(entry -> ProcessHandle.of(Long.parseLong(entry[1])).isPresent())
        .toList();
  }

  /** The live executors' processes, by id. */
  public static NavigableMap<String, Long> pids(MiniCluster cluster) {
    NavigableMap<String, Long> pids = new TreeMap<>();
    live(cluster).forEach(entry -> pids.put(entry[0], Long.parseLong(entry[1])));
    return pids;
  }

  /** Kills an executor, and deletes its files, which nothing else would. */
  public static void kill(MiniCluster cluster, String executor) throws IOException {
    String[] entry = entry(cluster, executor);
    ProcessHandle.of(Long.parseLong(entry[1])).orElseThrow().destroyForcibly();
    Clusters.patiently().until(() -> !pids(cluster).containsKey(executor));
    Path blocks =
        Path.of(Files.readString(cluster.home().resolve("gauges").resolve(String.join(" ", entry))))
            .getFileName();
    for (Path file : Clusters.shuffleFiles(cluster)) {
      if (file.getParent().getParent().endsWith(blocks)) {
        Files.delete(file);
      }
    }
  }

  private static String[] entry(MiniCluster cluster, String executor) {
    return live(cluster).stream()
        .filter(entry -> entry[0].equals(executor))
        .findAny()
        .orElseThrow();
  }

  /** Every live executor's figures, such as {@code leases}, by id. */
  public static Map<String, Map<String, Long>> read(MiniCluster cluster) {
    Map<String, Map<String, Long>> all = new TreeMap<>();
    pids(cluster).keySet().forEach(executor -> all.put(executor, read(cluster, executor)));
    assertThat(all).isNotEmpty();
    return all;
  }

  @SuppressWarnings("unchecked")
  public static Map<String, Long> read(MiniCluster cluster, String executor) {
    String port = entry(cluster, executor)[2];
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(port));
        ObjectInputStream in = new ObjectInputStream(socket.getInputStream())) {
      return (Map<String, Long>) in.readObject();
    } catch (IOException | ClassNotFoundException e) {
      throw new UncheckedIOException(new IOException(e));
    }
  }

  private static Map<String, Long> figures() throws IOException, ReflectiveOperationException {
    Map<String, Long> figures =
        HeldResources.figures(
            "leases",
            "memoryUsed",
            "memoryReserved",
            "registrations",
            "attachments",
            "failovers",
            "gpuMemoryUsed",
            "stagedBytes");
    Object usage = HeldResources.usage();
    if (usage != null) {
      Map<?, ?> rails =
          (Map<?, ?>) usage.getClass().getMethod("bytes", String.class).invoke(usage, "verbs");
      rails.forEach((rail, bytes) -> figures.put("verbs " + rail, (Long) bytes));
    }
    // The method returns another type of sequence on Scala 2.12.
    var sources =
        (scala.collection.Iterable<?>)
            MetricsSystem.class
                .getMethod("getSourcesByName", String.class)
                .invoke(SparkEnv.get().metricsSystem(), "railyard");
    for (var each = sources.iterator(); each.hasNext(); ) {
      ((Source) each.next())
          .metricRegistry()
          .getGauges((name, metric) -> name.startsWith("merge."))
          .forEach((name, gauge) -> figures.put(name, (Long) gauge.getValue()));
    }
    // Spark starts up to a hundred threads of that pool whenever its cleaner runs.
    figures.put(
        "threads",
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> !thread.getName().startsWith("block-manager-storage-async"))
            .count());
    figures.put("descriptors", (long) new File("/proc/self/fd").list().length);
    figures.put(
        "mappings",
        Files.readAllLines(Path.of("/proc/self/maps")).stream()
            .filter(line -> line.contains("/"))
            .count());
    figures.put(
        "direct",
        ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
            .mapToLong(BufferPoolMXBean::getMemoryUsed)
            .sum());
    figures.put(
        "peakResident",
        1024
            * Long.parseLong(
                Files.readString(Path.of("/proc/self/status"))
                    .replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1")));
    return figures;
  }
}
