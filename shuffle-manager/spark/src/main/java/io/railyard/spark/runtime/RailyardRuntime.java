package io.railyard.spark.runtime;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.spark.backup.BackupClient;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What Railyard runs in one Spark process: a {@link DriverRuntime}, an {@link ExecutorRuntime}, or
 * in local mode both. Each starts at its first use. Nothing here depends on which shuffle manager
 * Spark has. Thread-safe.
 */
public final class RailyardRuntime {
  private static final Logger LOG = LoggerFactory.getLogger(RailyardRuntime.class);

  private final SparkSettings settings;
  private volatile @Nullable DriverRuntime driver;
  private volatile @Nullable ExecutorRuntime executor;

  @GuardedBy("this")
  private boolean cannotStart;

  @GuardedBy("this")
  private boolean stopped;

  public RailyardRuntime(SparkSettings settings) {
    this.settings = settings;
  }

  /** The driver's runtime must have started before an executor's can. */
  public synchronized DriverRuntime startDriver(SparkContext context) {
    if (driver == null) {
      driver = new DriverRuntime(context, settings);
    }
    return driver;
  }

  /** Returns null if this executor cannot run the transport and may use Spark's shuffle instead. */
  public @Nullable ExecutorRuntime startExecutor() {
    ExecutorRuntime started = executor;
    return started != null ? started : startOnce();
  }

  public @Nullable ExecutorRuntime executorIfStarted() {
    return executor;
  }

  /** Frees all that is kept for a shuffle. {@code deleteFiles} is given each of its map ids. */
  public void removeShuffle(int shuffleId, LongConsumer deleteFiles) {
    ExecutorRuntime onExecutor = executor;
    if (onExecutor != null) {
      onExecutor.outputs().removeShuffle(shuffleId, deleteFiles);
      BackupClient backup = onExecutor.backup();
      if (backup != null) {
        backup.reader().forget(shuffleId);
      }
    }
    DriverRuntime onDriver = driver;
    if (onDriver != null) {
      onDriver.encodingFaults().unregister(shuffleId);
    }
  }

  public void stop() {
    synchronized (this) {
      if (driver != null && !stopped) {
        driver.stop();
      }
      stopped = true;
    }
    ExecutorRuntime onExecutor = executor;
    if (onExecutor != null) {
      onExecutor.close();
    }
  }

  private synchronized @Nullable ExecutorRuntime startOnce() {
    if (!settings.isActive() && !cannotStart) {
      // The driver enabled Railyard, so its environment or Spark release differs from this one's.
      Optional<String> forbidden = settings.whySparkMayNotFetch();
      if (forbidden.isPresent()) {
        throw new IllegalStateException(
            "Railyard is not enabled on this executor, and " + forbidden.get());
      }
      cannotStart = true;
      ExecutorRuntime.reportAbsence(SparkEnv.get(), "Railyard is not enabled there");
    }
    if (executor == null && !cannotStart && !stopped) {
      try {
        executor = new ExecutorRuntime(SparkEnv.get(), settings);
      } catch (IOException e) {
        Optional<String> forbidden = settings.whyNoFallback();
        if (forbidden.isPresent()) {
          throw new UncheckedIOException(
              "Railyard cannot start: %s, and %s".formatted(e.getMessage(), forbidden.get()), e);
        }
        LOG.warn("Railyard cannot start, so this executor uses Spark's own shuffle", e);
        cannotStart = true;
        ExecutorRuntime.reportAbsence(SparkEnv.get(), Futures.describe(e));
      }
    }
    return executor;
  }
}
