package io.railyard.rig;

import static java.util.Objects.requireNonNull;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.launcher.JavaModuleOptions;

/**
 * What to start. Three system properties say where things are: {@code railyard.jar}, {@code
 * railyard.spark.jars} (a folder of Spark's jars) and {@code railyard.work}.
 */
public final class ClusterSpec {
  private static final String LOGGING =
      """
      rootLogger.level = warn
      rootLogger.appenderRef.console.ref = console
      appender.console.type = Console
      appender.console.name = console
      appender.console.target = SYSTEM_ERR
      appender.console.layout.type = PatternLayout
      appender.console.layout.pattern = %d{HH:mm:ss.SSS} %p %c: %m%n
      logger.railyard.name = io.railyard
      logger.railyard.level = info
      """;

  private final String name;
  private final Map<String, String> conf = new LinkedHashMap<>();
  private final Set<String> jobClasses = new LinkedHashSet<>();
  private final List<String> jvmOptions = new ArrayList<>();
  private int executors = 2;
  private int cores = 1;

  private ClusterSpec(String name) {
    this.name = name;
    classesOf(Driver.class);
    set("spark.ui.enabled", "false");
  }

  /** Two executors of one core and 1 GiB each. */
  public static ClusterSpec stock(String name) {
    return new ClusterSpec(name);
  }

  /** The same, with the two settings that install Railyard. */
  public static ClusterSpec railyard(String name) {
    return stock(name)
        .set("spark.jars", property("railyard.jar").toUri().toString())
        .set("spark.shuffle.manager", "io.railyard.spark.RailyardShuffleManager");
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

  /** For the driver and the executors alike. */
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

  public MiniCluster start() throws IOException {
    Path work = Files.createDirectories(property("railyard.work"));
    return new MiniCluster(this, Files.createTempDirectory(work, name + "-"));
  }

  /** Lays out a Spark home, and returns the command that starts the driver in it. */
  ProcessBuilder prepare(Path home, Path socket) throws IOException {
    Files.createSymbolicLink(home.resolve("jars"), property("railyard.spark.jars"));
    Files.createFile(home.resolve("RELEASE"));
    Path confDir = Files.createDirectory(home.resolve("conf"));
    Files.writeString(confDir.resolve("log4j2.properties"), LOGGING);
    String jobs = String.join(File.pathSeparator, jobClasses);

    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("-Xmx1g");
    command.addAll(List.of(JavaModuleOptions.defaultModuleOptions().split(" ")));
    command.addAll(jvmOptions);
    command.addAll(
        List.of(
            "-cp", String.join(File.pathSeparator, confDir.toString(), home + "/jars/*", jobs)));
    command.addAll(List.of("org.apache.spark.deploy.SparkSubmit", "--name", name, "--master"));
    command.add(
        executors == 0
            ? "local[" + cores + "]"
            : "local-cluster[" + executors + "," + cores + ",1024]");
    Map<String, String> all = new LinkedHashMap<>();
    all.put("spark.executor.extraClassPath", jobs);
    all.put("spark.executor.extraJavaOptions", String.join(" ", jvmOptions));
    all.putAll(conf);
    all.forEach((key, value) -> command.addAll(List.of("--conf", key + "=" + value)));
    command.addAll(List.of("--class", Driver.class.getName(), "spark-internal"));
    command.addAll(List.of(socket.toString(), Integer.toString(executors)));

    ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
    builder.environment().keySet().removeIf(variable -> variable.startsWith("SPARK_"));
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().put("SPARK_HOME", home.toString());
    builder.environment().put("SPARK_SCALA_VERSION", "2.13");
    builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    builder.environment().put("SPARK_LOCAL_HOSTNAME", "127.0.0.1");
    builder
        .environment()
        .put("SPARK_LOCAL_DIRS", Files.createDirectory(home.resolve("local")).toString());
    return builder;
  }

  private static Path property(String key) {
    return Path.of(requireNonNull(System.getProperty(key), key + " is not set"))
        .toAbsolutePath()
        .normalize();
  }
}
