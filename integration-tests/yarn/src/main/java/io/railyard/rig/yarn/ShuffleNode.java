package io.railyard.rig.yarn;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.ShuffleHandler;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.security.token.JobTokenIdentifier;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;

/** A shuffle service, called as a NodeManager calls it. */
public final class ShuffleNode implements AutoCloseable {
  public static final String STOCK = ShuffleHandler.class.getName();
  public static final String RAILYARD = "io.railyard.mapreduce.RailyardShuffleService";

  private final Path folder;
  private final ShuffleHandler service;
  private final int port;

  /**
   * A second node on the same folder recovers the first one's jobs. Each setting is {@code
   * key=value}.
   */
  public ShuffleNode(String serviceClass, Path folder, String... settings) throws IOException {
    DefaultMetricsSystem.setMiniClusterMode(true);
    this.folder = folder;
    JobConf conf = ShuffleJob.configure(settings);
    if (Arrays.stream(settings)
        .noneMatch(each -> each.startsWith(ShuffleHandler.SHUFFLE_PORT_CONFIG_KEY))) {
      conf.setInt(ShuffleHandler.SHUFFLE_PORT_CONFIG_KEY, 0);
    }
    service =
        ReflectionUtils.newInstance(
            conf.getClassByNameOrNull(serviceClass).asSubclass(ShuffleHandler.class), null);
    service.setRecoveryPath(
        new org.apache.hadoop.fs.Path(
            Files.createDirectories(folder.resolve("recovery")).toString()));
    service.setAuxiliaryLocalPathHandler(Stubs.localFolder(folder));
    service.init(conf);
    service.start();
    port = ShuffleHandler.deserializeMetaData(service.getMetaData());
  }

  /** The port of the HTTP shuffle. */
  public int port() {
    return port;
  }

  public void start(ShuffleJob job) throws IOException {
    Token<JobTokenIdentifier> token =
        new Token<>(new byte[1], job.secret().getBytes(UTF_8), new Text(), new Text());
    service.initializeApplication(
        new ApplicationInitializationContext(
            ShuffleJob.USER, job.application(), ShuffleHandler.serializeServiceData(token)));
  }

  public void finish(ShuffleJob job) {
    service.stopApplication(new ApplicationTerminationContext(job.application()));
  }

  /** Writes a map's output here, with that many records of about 1 KiB in each partition. */
  public MapAttempt write(ShuffleJob job, int map, int attempt, int... records) throws IOException {
    return write(folder, port, job, map, attempt, records);
  }

  /**
   * Writes a map's output for the node with that folder and port, which may be in another process.
   */
  public static MapAttempt write(
      Path folder, int port, ShuffleJob job, int map, int attempt, int... records)
      throws IOException {
    Path output =
        folder.resolve(
            "usercache/%s/appcache/%s/output".formatted(ShuffleJob.USER, job.application()));
    return MapAttempt.write(
        job, job.attempt(TaskType.MAP, map, attempt), "http://127.0.0.1:" + port, output, records);
  }

  @Override
  public void close() {
    service.stop();
  }
}
