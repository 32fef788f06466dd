package io.railyard.mapreduce;

import io.railyard.mapreduce.conf.HadoopSettings;
import io.railyard.mapreduce.serve.JobServer;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.param.Settings;
import java.io.File;
import java.io.IOException;
import java.net.ServerSocket;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.ShuffleHandler;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hadoop's shuffle service, which also serves the same files through Railyard's transport. It must
 * run under the name {@code mapreduce_shuffle}, because no other service is given jobs' tokens.
 */
public final class RailyardShuffleService extends ShuffleHandler {
  private static final Logger LOGGER = LoggerFactory.getLogger(RailyardShuffleService.class);
  private static final int PORT_TRIES = 20;

  private volatile @Nullable JobServer server;

  /** For the NodeManager. */
  public RailyardShuffleService() {}

  @Override
  protected void serviceStart() throws Exception {
    HadoopSettings settings = new HadoopSettings(getConfig(), System.getenv());
    if (settings.isEnabled() && settings.derivesPort() && httpPort() == 0) {
      getConfig().setInt(SHUFFLE_PORT_CONFIG_KEY, freePortPair());
    }
    super.serviceStart();
    if (settings.isEnabled()) {
      startTransport(settings);
    }
  }

  private int httpPort() {
    return getConfig().getInt(SHUFFLE_PORT_CONFIG_KEY, DEFAULT_SHUFFLE_PORT);
  }

  /** Returns a free port whose successor is free too, or 0 if none is found. */
  private static int freePortPair() {
    for (int i = 0; i < PORT_TRIES; i++) {
      try (ServerSocket first = new ServerSocket(0);
          ServerSocket second = new ServerSocket(first.getLocalPort() + 1)) {
        return second.getLocalPort() - 1;
      } catch (IOException | IllegalArgumentException taken) {
        LOGGER.debug("A pair of ports is not free", taken);
      }
    }
    return 0;
  }

  private void startTransport(HadoopSettings settings) throws IOException {
    IOException last = new IOException("no port is left after " + httpPort());
    for (int port : settings.servicePorts(httpPort())) {
      try {
        listen(settings.forService(port));
        return;
      } catch (IOException e) {
        stopTransport();
        last = e;
      }
    }
    if (!settings.fallsBack()) {
      throw last;
    }
    LOGGER.warn("Railyard is off, and only HTTP serves this node: {}", last.getMessage());
  }

  private void listen(Settings settings) throws IOException {
    JobServer started =
        new JobServer(
            settings,
            new JobConf(getConfig()),
            path ->
                new File(
                    getAuxiliaryLocalPathHandler().getLocalPathForRead(path).toUri().getPath()));
    server = started;
    // Serve the jobs that a restarted NodeManager has recovered.
    userRsrc.keySet().forEach(job -> open(JobID.forName(job)));
    LOGGER.info(
        "Railyard is listening on port {}{}",
        started.listen(),
        settings.get(TransportParameters.ENCRYPT) ? ", with encryption" : "");
  }

  @Override
  public void initializeApplication(ApplicationInitializationContext context) {
    super.initializeApplication(context);
    open(jobOf(context.getApplicationId()));
  }

  private void open(JobID job) {
    JobServer current = server;
    String user = userRsrc.get(job.toString());
    if (current != null && user != null) {
      try {
        current.open(job, user, secretManager.retrieveTokenSecret(job.toString()));
      } catch (IOException | RuntimeException e) {
        // If this were rethrown, it would end the NodeManager's event thread, and so the
        // NodeManager.
        LOGGER.warn("Only HTTP serves {}", job, e);
      }
    }
  }

  @Override
  public void stopApplication(ApplicationTerminationContext context) {
    JobServer current = server;
    if (current != null) {
      current.close(jobOf(context.getApplicationId()));
    }
    super.stopApplication(context);
  }

  private static JobID jobOf(ApplicationId application) {
    return new JobID(Long.toString(application.getClusterTimestamp()), application.getId());
  }

  @Override
  protected void serviceStop() throws Exception {
    stopTransport();
    super.serviceStop();
  }

  private void stopTransport() {
    JobServer current = server;
    server = null;
    if (current != null) {
      current.close();
    }
  }
}
