package io.railyard.rig;

import static java.util.Objects.requireNonNull;

import io.railyard.testing.Signals;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Describes a cluster to start. Three system properties say where things are: {@code railyard.jar},
 * {@code railyard.spark.jars} (a folder of Spark's jars) and {@code railyard.work}.
 */
public final class ClusterSpec {
  /** The Spark setting that holds the cluster's own folder. */
  public static final String HOME = "spark.rig.home";

  private final String name;
  private final Map<String, String> conf = new LinkedHashMap<>();
  private final Set<String> jobClasses = new LinkedHashSet<>();
  private final List<String> jvmOptions = new ArrayList<>();
  private final List<String> submitOptions = new ArrayList<>();
  private final Map<String, String> environment =
      new LinkedHashMap<>(
          Map.of("SPARK_LOCAL_IP", "127.0.0.1", "SPARK_LOCAL_HOSTNAME", "127.0.0.1"));
  private SparkHome spark = SparkHome.standard();
  private List<String> wrapper = List.of();
  private @Nullable String master;
  private @Nullable Standalone standalone;
  private int executors = 2;
  private int cores = 1;

  private ClusterSpec(String name) {
    this.name = name;
    classesOf(Driver.class, Signals.class);
    set("spark.ui.enabled", "false");
  }

  /** Two executors of one core and 1 GiB each. */
  public static ClusterSpec stock(String name) {
    return new ClusterSpec(name);
  }

  /** The same, with the two settings that install Railyard. */
  public static ClusterSpec railyard(String name) {
    return stock(name)
        .set("spark.jars", jar().toUri().toString())
        .set("spark.shuffle.manager", "io.railyard.spark.RailyardShuffleManager");
  }

  /** Adds the SQL extension, which needs the jar. */
  public ClusterSpec withSort() {
    return set("spark.sql.extensions", "io.railyard.spark.RailyardExtensions");
  }

  public static Path jar() {
    return property("railyard.jar");
  }

  /** A new folder, which is kept for its logs. */
  public static Path newFolder(String name) throws IOException {
    return Files.createTempDirectory(
        Files.createDirectories(property("railyard.work")), name + "-");
  }

  public ClusterSpec on(SparkHome home) {
    spark = home;
    return this;
  }

  /** Uses workers that are already running. The executors are then not the driver's children. */
  public ClusterSpec on(Standalone cluster) {
    standalone = cluster;
    return master(cluster.url());
  }

  /** Uses a master that is already running, instead of starting one inside the driver. */
  public ClusterSpec master(String url) {
    master = url;
    return this;
  }

  /** Options of {@code spark-submit}. */
  public ClusterSpec options(String... options) {
    submitOptions.addAll(List.of(options));
    return this;
  }

  public ClusterSpec env(String variable, String value) {
    environment.put(variable, value);
    return this;
  }

  /**
   * Wraps the driver in a command. That command gets the driver's command line as its last
   * arguments, and must {@code exec} it.
   */
  public ClusterSpec under(String... command) {
    wrapper = List.of(command);
    return this;
  }

  public ClusterSpec unset(String key) {
    conf.remove(key);
    return this;
  }

  public ClusterSpec set(String key, String value) {
    conf.put(key, value);
    return this;
  }

  /** One of Railyard's settings, by its short name. */
  public ClusterSpec tune(String setting, String value) {
    return set("spark.shuffle.railyard." + setting, value);
  }

  /** No executors means local mode. */
  public ClusterSpec size(int executorCount, int coresEach) {
    executors = executorCount;
    cores = coresEach;
    return this;
  }

  /** Adds JVM options for both the driver and the executors. */
  public ClusterSpec jvm(String... options) {
    jvmOptions.addAll(List.of(options));
    return this;
  }

  /** Makes the jars or folders that hold these classes visible to jobs. */
  public ClusterSpec classesOf(Class<?>... anchors) {
    for (Class<?> anchor : anchors) {
      try {
        jobClasses.add(
            Path.of(anchor.getProtectionDomain().getCodeSource().getLocation().toURI()).toString());
      } catch (URISyntaxException e) {
        throw new IllegalArgumentException(e);
      }
    }
    return this;
  }

  /** Adds to the class path of the driver and the executors. */
  public ClusterSpec classPath(Path entry) {
    jobClasses.add(entry.toString());
    return this;
  }

  /** The jars and folders that executors load jobs from. */
  public List<String> jobClasses() {
    return List.copyOf(jobClasses);
  }

  public MiniCluster start() throws IOException {
    return new MiniCluster(this, newFolder(name));
  }

  @Nullable Standalone standalone() {
    return standalone;
  }

  ProcessBuilder prepare(Path home, Path socket) throws IOException {
    return submit(
        home,
        "--class",
        Driver.class.getName(),
        "spark-internal",
        socket.toString(),
        Integer.toString(executors));
  }

  /** Lays out a Spark home, and returns the command that submits an application in it. */
  public ProcessBuilder submit(Path home, String... application) throws IOException {
    List<String> classes = new ArrayList<>(List.of(home.resolve("conf").toString()));
    classes.addAll(jobClasses);
    List<String> command = new ArrayList<>(wrapper);
    Map<String, String> all = new LinkedHashMap<>();
    if (spark.distribution()) {
      command.add(home.resolve("bin/spark-submit").toString());
      all.put("spark.driver.extraClassPath", spark.classPath(classes));
      all.put("spark.driver.extraJavaOptions", String.join(" ", jvmOptions));
    } else {
      command.addAll(spark.java(jvmOptions, classes, "org.apache.spark.deploy.SparkSubmit"));
    }
    String local =
        executors == 0
            ? "local[" + cores + "]"
            : "local-cluster[" + executors + "," + cores + ",1024]";
    command.addAll(List.of("--name", name, "--master", Objects.requireNonNullElse(master, local)));
    command.addAll(submitOptions);
    all.put("spark.executor.extraClassPath", spark.classPath(jobClasses()));
    all.put("spark.executor.extraJavaOptions", String.join(" ", jvmOptions));
    all.put(HOME, home.toString());
    all.putAll(conf);
    all.forEach((key, value) -> command.addAll(List.of("--conf", key + "=" + value)));
    command.addAll(List.of(application));

    ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
    builder.environment().keySet().removeIf(variable -> variable.matches("(SPARK|RAILYARD)_.*"));
    builder.environment().putAll(spark.layOut(home));
    builder.environment().putAll(environment);
    return builder.redirectErrorStream(true).redirectOutput(home.resolve("driver.log").toFile());
  }

  static Path property(String key) {
    return Path.of(requireNonNull(System.getProperty(key), key + " is not set"))
        .toAbsolutePath()
        .normalize();
  }
}
