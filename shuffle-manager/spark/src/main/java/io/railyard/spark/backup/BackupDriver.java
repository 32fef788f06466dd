package io.railyard.spark.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.railyard.spark.conf.SparkValues;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.Threads;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.ShutdownHookManager;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.shuffle.api.ShuffleDriverComponents;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Tuple2;

/**
 * The driver's side of the backup. It checks the backup storage at start-up, tells executors where
 * the storage is, and deletes backups that are no longer needed. It answers these requests:
 *
 * <pre>
 * STORE             -&gt;  root:utf application:utf markerWritten:1 Hadoop's configuration; or nothing
 * GONE executor     -&gt;  gone:1
 * </pre>
 */
public final class BackupDriver implements ShuffleDriverComponents {
  /**
   * The first bytes of the requests. They must differ from the other request kinds of the driver's
   * endpoint.
   */
  public static final byte STORE = 4;

  public static final byte GONE = 5;

  private static final Logger LOG = LoggerFactory.getLogger(BackupDriver.class);
  private static final int THREADS = 16;

  /**
   * How long cleanup may take during JVM shutdown. Hadoop gives all of Spark's shutdown hooks 30 s
   * in total, and a later hook must still report success to YARN, or YARN would run the finished
   * application again.
   */
  private static final Duration SHUTDOWN_TIMEOUT = Duration.ofSeconds(10);

  private static final Duration CHECK_TIMEOUT = Duration.ofSeconds(2);

  private final ShuffleDriverComponents wrapped;
  private final Settings settings;
  private final BackupPaths folders;
  private final HadoopStorage storage;
  private final ThreadPoolExecutor threads =
      Threads.pool(THREADS, Threads.daemons("railyard-backup-"));
  private final MapStages stages = new MapStages();
  private final AtomicBoolean warned = new AtomicBoolean();
  private volatile boolean storageChecked;
  private volatile boolean markerWritten;
  private volatile byte[] description = new byte[0];
  private volatile @Nullable LostExecutors lost;

  // Only the DAG scheduler's thread uses these.
  private Deadline nextCheck = Deadline.after(Duration.ZERO);
  private boolean reachable;

  BackupDriver(SparkConf conf, ShuffleDriverComponents wrapped) {
    this.wrapped = wrapped;
    Map<String, String> entries =
        Arrays.stream(conf.getAll()).collect(Collectors.toMap(Tuple2::_1, Tuple2::_2));
    settings = new SparkValues(entries, System.getenv()).secured();
    Configuration hadoop = SparkHadoopUtil.get().newConfiguration(conf);
    Path root = new Path(settings.get(SparkValues.BACKUP));
    if (root.toUri().getScheme() == null) {
      root = root.makeQualified(FileSystem.getDefaultUri(hadoop), root);
    }
    folders = BackupPaths.create(root, conf.getAppId());
    storage = new HadoopStorage(folders, hadoop, /* expectsMarker= */ false);
  }

  @Override
  public Map<String, String> initializeApplication() {
    String setting = settings.key(SparkValues.BACKUP) + "=" + folders.root();
    markerWritten =
        StorageCheck.run(
            storage, folders.marker(), setting, threads, settings.get(SparkValues.BACKUP_TIMEOUT));
    storageChecked = true;
    LOG.info("Railyard backs map outputs up to {}/?-{}", folders.root(), folders.application());
    return wrapped.initializeApplication();
  }

  /**
   * Starts serving executors and listening to the scheduler. Called when the first shuffle is
   * registered.
   */
  public void attach(SparkContext context) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeUTF(folders.root().toString());
    out.writeUTF(folders.application());
    out.writeBoolean(markerWritten);
    context.hadoopConfiguration().write(out);
    description = bytes.toByteArray();
    LostExecutors executors = new LostExecutors(context, stages, this::storageIsReachable);
    // Use a separate queue, so that a user's slow listener cannot delay these listeners.
    context.listenerBus().addToQueue(stages, "railyard");
    context.listenerBus().addToQueue(executors, "railyard");
    lost = executors;
    ScaleIn.start(context);
  }

  /**
   * The check blocks the DAG scheduler, so its result is cached briefly. The executors of one lost
   * host then share a single check.
   */
  private boolean storageIsReachable() {
    if (nextCheck.passed()) {
      reachable = StorageCheck.isReachable(storage, folders.marker(), CHECK_TIMEOUT);
      nextCheck = Deadline.after(CHECK_TIMEOUT);
    }
    return reachable;
  }

  public byte[] answer(byte[] request) {
    if (request[0] == STORE) {
      return description;
    }
    String executorId = new String(request, 1, request.length - 1, UTF_8);
    return new byte[] {(byte) (requireNonNull(lost).isGone(executorId) ? 1 : 0)};
  }

  /** Spark asks this whenever it has lost an executor. */
  @Override
  public boolean supportsReliableStorage() {
    LostExecutors executors = lost;
    return executors == null || executors.outputsSurvive();
  }

  @Override
  public void registerShuffle(int shuffleId) {
    wrapped.registerShuffle(shuffleId);
  }

  /**
   * Deletes the shuffle's backups in the background. Waiting for the backup storage would block
   * Spark's cleaner or a query.
   */
  @Override
  public void removeShuffle(int shuffleId, boolean blocking) {
    LostExecutors executors = lost;
    if (executors != null) {
      executors.restoreLocations(shuffleId);
    }
    wrapped.removeShuffle(shuffleId, blocking);
    Futures.when(
        delete(
            stages.remove(shuffleId).stream()
                .flatMap(stage -> folders.of(stage).stream())
                .toList()),
        done -> {},
        error -> {
          if (!warned.getAndSet(true)) {
            LOG.warn("Backups stay until the application ends: {}", Futures.describe(error));
          }
        });
  }

  @Override
  public void cleanupApplication() {
    threads.getQueue().clear();
    CompletableFuture<?> deleted = delete(storageChecked ? folders.all() : List.of());
    try {
      deleted
          .thenCompose(done -> storage.close())
          .orTimeout(cleanupTimeout().toNanos(), NANOSECONDS)
          .join();
    } catch (CompletionException e) {
      var unused = storage.close();
      LOG.warn(
          "Backups may be left in {}/?-{}: {}",
          folders.root(),
          folders.application(),
          Futures.describe(e));
    } finally {
      threads.shutdownNow();
    }
    wrapped.cleanupApplication();
  }

  private Duration cleanupTimeout() {
    // If the start-up check failed, the storage may be down, so use the backup's own timeout.
    // Otherwise allow the general timeout, since there may be much to delete.
    Duration timeout =
        settings.get(markerWritten ? TransportParameters.TIMEOUT : SparkValues.BACKUP_TIMEOUT);
    return ShutdownHookManager.get().isShutdownInProgress()
        ? Collections.min(List.of(timeout, SHUTDOWN_TIMEOUT))
        : timeout;
  }

  private CompletableFuture<Void> delete(List<Path> paths) {
    return Futures.all(
        paths.stream()
            .map(
                path ->
                    Futures.on(
                        threads,
                        () -> {
                          storage.delete(path);
                          return path;
                        }))
            .toList());
  }
}
