package io.railyard.bench.hosts;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.railyard.bench.harness.LinkRate;
import io.railyard.bench.harness.Side;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.SparkHome;
import io.railyard.rig.Standalone;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.deploy.master.Master;
import org.apache.spark.deploy.worker.Worker;
import org.jspecify.annotations.Nullable;

/**
 * A standalone cluster with a worker on each host. Each worker has room for one executor of every
 * side. It runs inside {@code benchmarks/hosts}, which ends its processes on exit.
 */
final class Hosts {
  private static final String DRIVER = "192.0.2.1";
  private static final String URL = "spark://" + DRIVER + ":7077";
  private static final Duration START_LIMIT = Duration.ofMinutes(5);

  private final String addHost = given("ADD_HOST");
  private final Path scratch = Path.of(given("SCRATCH"));
  private final SparkHome spark = SparkHome.standard();
  private final int slots;
  private final Path home;
  private final Map<String, String> environment;
  private final SlowDisks disks = new SlowDisks();
  private final List<Process> workers = new ArrayList<>();

  /**
   * Waits for every worker to register. Otherwise the first application's executors would share a
   * few hosts.
   *
   * @param disk the limits of each host's own disk, or null for folders on this machine's
   * @param mergingServices whether each host runs a shuffle service for push-based shuffle
   */
  Hosts(int count, int slots, LinkRate rate, @Nullable DiskLimits disk, boolean mergingServices)
      throws IOException, InterruptedException {
    this.slots = slots;
    home = ClusterSpec.newFolder("bench-hosts");
    environment = spark.layOut(home);
    await(daemon(List.of(), DRIVER, Master.class, "--port", "7077"), DRIVER, "elected leader");
    for (int number = 1; number <= count; number++) {
      if (disk != null) {
        disks.add(given("SLOW_DISK"), scratch.resolve(address(number)), disk);
      }
      workers.add(
          daemon(
              List.of(addHost, "--add", "" + number, rate.forTc()),
              address(number),
              mergingServices ? PushShuffle.class : Worker.class,
              "--cores",
              "" + slots * Side.values().length,
              "--memory",
              "1024g",
              "--work-dir",
              home.resolve("work/host" + number).toString(),
              URL));
    }
    for (int number = 1; number <= count; number++) {
      await(workers.get(number - 1), address(number), "Successfully registered");
    }
  }

  /** Starts an application with one executor on each host. */
  MiniCluster start(ClusterSpec spec, Map<String, String> conf) throws IOException {
    spec.on(new Standalone(URL, workers.stream().map(Process::toHandle).toList(), scratch))
        .size(workers.size(), slots)
        // The hosts share /tmp, where a JVM names its performance data by a pid that is not unique.
        .jvm("-XX:-UsePerfData", "-Djava.io.tmpdir=" + scratch)
        .env("SPARK_LOCAL_IP", DRIVER)
        .env("SPARK_LOCAL_HOSTNAME", DRIVER)
        .set("spark.executor.cores", "" + slots)
        .set("spark.executor.memory", "1g")
        .set("spark.cores.max", "" + slots * workers.size());
    conf.forEach(spec::set);
    return spec.start();
  }

  SlowDisks disks() {
    return disks;
  }

  void checkOneExecutorEach(MiniCluster cluster) {
    String id = cluster.applicationId();
    if (workers.stream().anyMatch(each -> Standalone.executors(each.toHandle(), id).size() != 1)) {
      throw new IllegalStateException("not every host has one executor; the logs are in " + home);
    }
  }

  private Process daemon(List<String> wrapper, String address, Class<?> main, String... arguments)
      throws IOException {
    List<String> command = new ArrayList<>(wrapper);
    command.addAll(
        spark.java(
            List.of(
                "-Xmx256m",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                // The benchmarks' own configuration would hide the lines that say it has started.
                "-Dlog4j2.configurationFile=org/apache/spark/log4j2-defaults.properties"),
            ClusterSpec.stock("daemon").classesOf(main).jobClasses(),
            main.getName()));
    command.addAll(List.of("--host", address));
    command.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
    Map<String, String> variables = builder.environment();
    variables.keySet().removeIf(variable -> variable.matches("(SPARK|RAILYARD)_.*"));
    variables.putAll(environment);
    variables.put("SPARK_LOCAL_IP", address);
    variables.put("SPARK_LOCAL_DIRS", scratch.resolve(address).toString());
    return builder.redirectErrorStream(true).redirectOutput(log(address).toFile()).start();
  }

  private void await(Process daemon, String address, String words)
      throws IOException, InterruptedException {
    long start = System.nanoTime();
    while (!Files.readString(log(address), ISO_8859_1).contains(words)) {
      if (!daemon.isAlive() || System.nanoTime() - start > START_LIMIT.toNanos()) {
        throw new IOException("Spark did not start on " + address + "; see " + log(address));
      }
      Thread.sleep(100);
    }
  }

  private Path log(String address) {
    return home.resolve(address + ".log");
  }

  private static String address(int number) {
    return "192.0.2." + (10 + number);
  }

  private static String given(String variable) {
    return requireNonNull(System.getenv(variable), "run this through bin/railyard");
  }
}
