package io.railyard.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.SparkHome;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Spark's history server on loopback, in a process of its own. */
public final class HistoryServer implements AutoCloseable {
  private final Path home = ClusterSpec.newFolder("history");
  private final Process process;
  private final String url;

  /** Settings are {@code key=value}. */
  public HistoryServer(SparkHome spark, Path logs, boolean withJar, String... settings)
      throws IOException {
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    url = "http://127.0.0.1:" + port;
    List<String> options = new ArrayList<>(Clusters.QUICK_START);
    options.add("-Dspark.history.fs.logDirectory=" + logs.toUri());
    options.add("-Dspark.history.ui.port=" + port);
    List.of(settings).forEach(setting -> options.add("-D" + setting));
    List<String> classes = new ArrayList<>(List.of(home.resolve("conf").toString()));
    if (withJar) {
      classes.add(ClusterSpec.jar().toString());
    }
    ProcessBuilder command =
        new ProcessBuilder(
                spark.java(options, classes, "org.apache.spark.deploy.history.HistoryServer"))
            .redirectErrorStream(true)
            .redirectOutput(home.resolve("server.log").toFile());
    command.environment().putAll(spark.layOut(home));
    command.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    process = command.start();
  }

  /** The address of an application's pages, once the server lists it. */
  public String pagesOf(String application) {
    Clusters.patiently()
        .ignoreExceptionsInstanceOf(IOException.class)
        .untilAsserted(() -> assertThat(get(url + "/api/v1/applications")).contains(application));
    return url + "/history/" + application;
  }

  public static String get(String page) throws IOException {
    try (var in = URI.create(page).toURL().openStream()) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }

  public String log() throws IOException {
    return Files.readString(home.resolve("server.log"));
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().join();
  }
}
