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

/**
 * Sends an executor's report to the driver, and applies the setting changes in the driver's reply.
 */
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

  /** Sends the first report on the calling thread, so that no task runs on outdated settings. */
  public void start() {
    reportIfDue();
    var unused = timer.scheduleWithFixedDelay(this::reportIfDue, 1, 1, SECONDS);
  }

  /**
   * Sends a report when the interval has passed. It also sends one early when there is a new reason
   * for a fallback or an unused lane, or when a burst of fetches has ended. Otherwise the
   * application could end before the driver had those figures.
   */
  private void reportIfDue() {
    try {
      ExecutorReport report = reports.get();
      int causes = report.passedOver.list().size() + report.fallbacks.list().size();
      long requests = report.latencies.total();
      boolean burstEnded = requests == requestsSeen && requests != requestsSent;
      requestsSeen = requests;
      if (due.passed() || causes != causesSent || burstEnded) {
        requestsSent = requests;
        due = Deadline.after(interval);
        causesSent = causes;
        DriverReports.send(driver, executorId, report)
            .forEach(change -> settings.follow(change, "the driver"));
      }
    } catch (Exception e) {
      // Spark's RPC throws checked exceptions that it does not declare. Detecting a lost driver is
      // left to Spark's heartbeats.
      LOG.debug("A report did not reach the driver", e);
    }
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
