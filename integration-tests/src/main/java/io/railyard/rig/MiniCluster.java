package io.railyard.rig;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * A running cluster, whose logs stay in its folder. Closing it ends its processes. It is not
 * thread-safe, except where a method says so.
 */
public final class MiniCluster implements Closeable {
  private static final Duration START_LIMIT = Duration.ofMinutes(10);

  private final Path home;
  private final Process driver;
  private final DriverChannel link;
  private final @Nullable Standalone standalone;
  private final Thread reaper = new Thread(this::kill);
  private @Nullable String applicationId;

  MiniCluster(ClusterSpec spec, Path home) throws IOException {
    this.home = home;
    standalone = spec.standalone();
    // Not in the cluster's folder, because a socket's path is limited to about 100 bytes.
    Path socket = Files.createTempDirectory("railyard").resolve("rig");
    ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    try (server) {
      server.bind(UnixDomainSocketAddress.of(socket));
      driver = spec.prepare(home, socket).start();

      Runtime.getRuntime().addShutdownHook(reaper);
      link = connect(server);
    } finally {
      Files.deleteIfExists(socket);
      Files.delete(socket.resolveSibling(""));
    }
  }

  private DriverChannel connect(ServerSocketChannel server) throws IOException {
    CompletableFuture<Boolean> ready = new CompletableFuture<>();
    var unused =
        CompletableFuture.anyOf(ready, driver.onExit())
            .orTimeout(START_LIMIT.toSeconds(), SECONDS)
            .whenComplete((first, late) -> abortUnless(ready, server));
    try {
      DriverChannel accepted = new DriverChannel(server.accept());
      accepted.receive();
      ready.complete(true);
      return accepted;
    } catch (IOException e) {
      awaitExit();
      throw new IOException("the cluster did not start:\n" + logs(), e);
    }
  }

  private void abortUnless(CompletableFuture<?> ready, ServerSocketChannel server) {
    if (!ready.isDone()) {
      kill();
      try {
        server.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** Throws {@link IllegalStateException}, with the driver's stack trace, if the job fails. */
  @SuppressWarnings("unchecked")
  public <T> Outcome<T> run(Job<T> job) {
    Object answer;
    try {
      link.send(job);
      answer = link.receive();
    } catch (IOException e) {
      throw new UncheckedIOException("lost the driver; its logs are in " + home, e);
    }
    if (answer instanceof Driver.Failed failed) {
      throw new IllegalStateException("the job failed: " + failed.trace());
    }
    return (Outcome<T>) answer;
  }

  /** Stops the context, and starts another in the same JVM with these further settings. */
  public void restart(Map<String, String> conf, int executors) throws IOException {
    applicationId = null;
    link.send(new Driver.Restart(Map.copyOf(conf), executors));
    link.receive();
  }

  /** How many of the queries that the SQL tab keeps had the SQL extension's sort. */
  public int plansWithOurSort() {
    return run(spark ->
            spark
                .sharedState()
                .statusStore()
                .executionsList()
                .count(query -> query.physicalPlanDescription().contains("RailyardSort")))
        .value();
  }

  /** Removes every shuffle from every executor, as Spark's cleaner does when one is unreachable. */
  public void removeShuffles() {
    run(
        spark -> {
          SparkContext context = spark.sparkContext();
          // A fetch failure makes the driver forget the blamed executor until its next heartbeat.
          for (int tries = 0; tries < 300 && !knowsEveryExecutor(context); tries++) {
            Thread.sleep(50);
          }
          MapOutputTrackerMaster tracker =
              (MapOutputTrackerMaster) context.env().mapOutputTracker();
          for (var ids = tracker.shuffleStatuses().iterator(); ids.hasNext(); ) {
            context.cleaner().get().doCleanupShuffle((Integer) ids.next()._1(), true);
          }
          return true;
        });
  }

  private static boolean knowsEveryExecutor(SparkContext context) {
    return context.env().blockManager().master().getStorageStatus().length
        >= context.statusTracker().getExecutorInfos().length;
  }

  /** The processor time that the driver and its live executors have used so far. */
  public Duration cpuTime() {
    return Stream.concat(Stream.of(driver.toHandle()), executors().stream())
        .flatMap(process -> process.info().totalCpuDuration().stream())
        .reduce(Duration.ZERO, Duration::plus);
  }

  public List<ProcessHandle> executors() {
    return standalone == null ? driver.children().toList() : standalone.executors(applicationId());
  }

  public String applicationId() {
    if (applicationId == null) {
      applicationId = run(spark -> spark.sparkContext().applicationId()).value();
    }
    return applicationId;
  }

  public Path home() {
    return home;
  }

  /** The folder under which Spark keeps its shuffle files, as the driver sees it. */
  public Path localDir() {
    return standalone != null
        ? standalone.localDir()
        : Path.of("/proc/" + driver.pid() + "/root" + home.resolve("local"));
  }

  /** What the driver and the executors have logged so far. */
  public String logs() throws IOException {
    return logs(home);
  }

  /** Returns the logs under any Spark home. */
  public static String logs(Path home) throws IOException {
    StringBuilder text = new StringBuilder();
    if (Files.exists(home.resolve("driver.log"))) {
      text.append(Files.readString(home.resolve("driver.log"), ISO_8859_1));
    }
    if (Files.isDirectory(home.resolve("work"))) {
      try (Stream<Path> files = Files.walk(home.resolve("work"))) {
        for (Path file : files.filter(path -> path.endsWith("stderr")).sorted().toList()) {
          text.append(Files.readString(file, ISO_8859_1));
        }
      }
    }
    return text.toString();
  }

  /**
   * Stops Spark, and fails unless the driver then exits by itself. A thread that is left running
   * would keep it alive.
   */
  @Override
  public void close() throws IOException {
    try (SocketChannel socket = link.socket()) {
      if (socket.isOpen() && driver.isAlive()) {
        link.send("stop");
      }
    } catch (IOException e) {
      awaitExit();
      throw e;
    }
    if (!awaitExit()) {
      throw new IOException("the driver did not end by itself; its logs are in " + home);
    }
  }

  private boolean awaitExit() {
    List<ProcessHandle> children = driver.descendants().toList();
    boolean ended =
        driver.onExit().thenApply(done -> true).completeOnTimeout(false, 60, SECONDS).join();
    kill();
    children.forEach(ProcessHandle::destroyForcibly);
    Runtime.getRuntime().removeShutdownHook(reaper);
    return ended;
  }

  /** Writes the threads of each of its JVMs to a file in its folder. Any thread may call this. */
  public void dumpThreads() {
    String jstack = Path.of(System.getProperty("java.home"), "bin", "jstack").toString();
    for (ProcessHandle jvm :
        Stream.concat(Stream.of(driver.toHandle()), driver.children()).toList()) {
      try {
        new ProcessBuilder(jstack, Long.toString(jvm.pid()))
            .redirectErrorStream(true)
            .redirectOutput(home.resolve("threads-" + jvm.pid() + ".txt").toFile())
            .start()
            .onExit()
            .join();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** Ends its processes at once. Any thread may call this, to end a job that hangs. */
  public void kill() {
    driver.descendants().forEach(ProcessHandle::destroyForcibly);
    driver.destroyForcibly();
  }
}
