package io.railyard.spark.runtime;

import io.railyard.shuffle.conf.LiveSettings;
import io.railyard.shuffle.conf.SettingsBean;
import io.railyard.spark.backup.BackupDriver;
import io.railyard.spark.codec.EncodingFaults;
import io.railyard.spark.compat.OptionalPart;
import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.conf.SparkValues;
import io.railyard.spark.history.TabLogger;
import io.railyard.spark.metrics.Counters;
import io.railyard.spark.metrics.DriverReports;
import io.railyard.spark.metrics.MetricSource;
import io.railyard.spark.metrics.Overview;
import io.railyard.spark.metrics.Summary;
import io.railyard.spark.peers.DriverDirectory;
import io.railyard.spark.peers.DriverRpc;
import io.railyard.spark.peers.MigratedOutputs;
import io.railyard.spark.ui.Tab;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkContext;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpoint;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.PartialFunction;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/**
 * What Railyard starts on the driver at the first shuffle: the RPC endpoint, the accumulators, and
 * the metrics and UI tab that show the executors' reports.
 */
public final class DriverRuntime {
  private static final Logger LOG = LoggerFactory.getLogger(DriverRuntime.class);

  private final Counters counters;
  private final DriverReports reports;
  private final EncodingFaults encodingFaults;
  private final Runnable unregisterBean;

  DriverRuntime(SparkContext context, SparkSettings settings) {
    // No listener is needed: executors get the changes in the replies to their reports.
    LiveSettings live = new LiveSettings(SparkValues.REGISTRY, settings.values(), changed -> {});
    reports = new DriverReports(live);
    DriverDirectory directory = new DriverDirectory();
    MapOutputTrackerMaster tracker = (MapOutputTrackerMaster) context.env().mapOutputTracker();
    encodingFaults =
        new EncodingFaults(
            shuffleId -> {
              // The tracker may learn of a removed shuffle before the manager does.
              if (tracker.containsShuffle(shuffleId)) {
                tracker.unregisterAllMapAndMergeOutput(shuffleId);
              }
            },
            cause -> reports.fellBack("SQL rows are no longer written as columns", cause));
    RpcEnv rpc = context.env().rpcEnv();
    rpc.setupEndpoint(
        DriverRpc.ENDPOINT,
        new DirectoryEndpoint(
            rpc,
            directory,
            reports,
            tracker,
            encodingFaults,
            settings.backsUp() ? attachBackup(context) : null));
    context.addSparkListener(
        new SparkListener() {
          @Override
          public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
            directory.leave(event.executorId());
            reports.leave(event.executorId());
          }
        });
    counters = Counters.register(context);
    unregisterBean = SettingsBean.register(live);
    if (SparkCompat.missing(OptionalPart.METRICS).isEmpty()) {
      MetricSource.register(context.env(), reports::total);
    }
    SparkCompat.missing(OptionalPart.TAB)
        .ifPresentOrElse(
            why -> LOG.warn("Spark's UI has no Railyard tab: {}", why),
            () -> Tab.attach(context, () -> Overview.of(reports, settings.notices())));
    SparkCompat.missing(OptionalPart.HISTORY)
        .ifPresentOrElse(
            why -> LOG.warn("The event log will lack the Railyard tab: {}", why),
            () -> TabLogger.attach(context, () -> upToDate(settings.notices())));
  }

  /**
   * Merges in the tasks' accumulators, which are ahead of the executors' reports just after a job.
   */
  private Overview upToDate(List<String> notices) {
    Overview overview = Overview.of(reports, notices);
    counters.totals().forEach((name, sum) -> overview.total().counts.merge(name, sum, Math::max));
    return overview;
  }

  private static BackupDriver attachBackup(SparkContext context) {
    BackupDriver backup = (BackupDriver) context.shuffleDriverComponents();
    try {
      backup.attach(context);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return backup;
  }

  void stop() {
    unregisterBean.run();
    if (SparkCompat.missing(OptionalPart.METRICS).isEmpty()) {
      LOG.info("{}", Summary.line(counters.totals(), reports.total()));
    }
  }

  public Counters counters() {
    return counters;
  }

  public EncodingFaults encodingFaults() {
    return encodingFaults;
  }

  private record DirectoryEndpoint(
      RpcEnv rpcEnv,
      DriverDirectory directory,
      DriverReports reports,
      MapOutputTrackerMaster tracker,
      EncodingFaults encodingFaults,
      @Nullable BackupDriver backup)
      implements RpcEndpoint {
    private byte[] answer(byte[] request) throws IOException {
      return switch (request.length == 0 ? -1 : request[0]) {
        case DriverReports.REPORT -> reports.answer(request);
        case BackupDriver.STORE, BackupDriver.GONE ->
            backup == null ? new byte[0] : backup.answer(request);
        case MigratedOutputs.MOVED -> MigratedOutputs.answer(tracker, request);
        case EncodingFaults.FAULT -> encodingFaults.answer(request);
        default -> directory.answer(request);
      };
    }

    @Override
    public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext call) {
      return new AbstractPartialFunction<Object, BoxedUnit>() {
        @Override
        public boolean isDefinedAt(Object message) {
          return message instanceof byte[];
        }

        @Override
        public BoxedUnit apply(Object message) {
          try {
            call.reply(answer((byte[]) message));
          } catch (IOException e) {
            call.sendFailure(e);
          }
          return BoxedUnit.UNIT;
        }
      };
    }
  }
}
