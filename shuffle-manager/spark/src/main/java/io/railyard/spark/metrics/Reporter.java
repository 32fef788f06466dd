package io.railyard.spark.metrics;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.shuffle.conf.LiveSettings;
import io.railyard.transport.util.Deadline;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends an executor's report to the driver, and follows the settings that come back. */
public final class Reporter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);

  private final String executorId;
  private final UnaryOperator<byte[]> driver;
  private final Supplier<ExecutorReport> reports;
  private final LiveSettings settings;
  private final Duration interval;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          work -> {
            Thread thread = new Thread(work, "railyard-reports");
            thread.setDaemon(true);
            return thread;
          });
  private Deadline due = Deadline.after(Duration.ZERO);
  private int causesSent;
  private long requestsSent;
  private long requestsSeen;

  public Reporter(
      String executorId,
      UnaryOperator<byte[]> driver,
      Supplier<ExecutorReport> reports,
      LiveSettings settings,
      Duration interval) {
    this.executorId = executorId;
    this.driver = driver;
    this.reports = reports;
    this.settings = settings;
    this.interval = interval;
  }

  /** The first report goes from the calling thread, so that no task runs on outdated settings. */
  public void start() {
    look();
    var unused = timer.scheduleWithFixedDelay(this::look, 1, 1, SECONDS);
  }

  /**
   * A new cause does not wait for the interval, nor does the end of a burst of fetches, or an
   * application would end without them.
   */
  private void look() {
    try {
      ExecutorReport report = reports.get();
      int causes = report.passedOver.list().size() + report.fallbacks.list().size();
      long requests = report.latencies.total();
      boolean settled = requests == requestsSeen && requests != requestsSent;
      requestsSeen = requests;
      if (due.passed() || causes != causesSent || settled) {
        requestsSent = requests;
        due = Deadline.after(interval);
        causesSent = causes;
        DriverReports.send(driver, executorId, report)
            .forEach(change -> settings.follow(change, "the driver"));
      }
    } catch (Exception e) {
      // Spark's RPC throws checked exceptions that it does not declare. Its heartbeats judge the
      // driver.
      LOG.debug("A report did not reach the driver", e);
    }
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
