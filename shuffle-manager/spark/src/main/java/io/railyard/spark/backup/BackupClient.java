package io.railyard.spark.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.shuffle.backup.BackupReader;
import io.railyard.shuffle.backup.Uploader;
import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.spark.conf.SparkValues;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The executor's side of the backup, which uploads map outputs and reads them back. Thread-safe.
 */
public final class BackupClient implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BackupClient.class);
  private static final int CLOSE_SECONDS = 3;

  private final UnaryOperator<byte[]> driver;
  private final HadoopStorage storage;
  private final Uploader uploader;
  private final BackupReader reader;

  private BackupClient(
      UnaryOperator<byte[]> driver,
      HadoopStorage storage,
      Settings settings,
      Consumer<String> report) {
    this.driver = driver;
    this.storage = storage;
    AtomicBoolean warned = new AtomicBoolean();
    uploader =
        new Uploader(
            storage,
            settings.get(SparkValues.BACKUP_TIMEOUT),
            System::nanoTime,
            cause -> {
              String why = PeerText.oneLine(Futures.describe(cause));
              if (!warned.getAndSet(true)) {
                LOG.warn("The backup fails, so some outputs are computed again if lost: {}", why);
              }
              report.accept(why);
            });
    reader =
        new BackupReader(
            storage,
            settings.get(TransportParameters.TIMEOUT),
            settings.get(ShuffleParameters.INDEX_CACHE));
  }

  /**
   * Asks the driver where the backup storage is, and returns null if there is no backup. It does
   * not access the storage.
   *
   * @param report receives the cause of each failed upload
   */
  public static @Nullable BackupClient connect(
      UnaryOperator<byte[]> driver, Settings settings, Consumer<String> report) throws IOException {
    byte[] description = driver.apply(new byte[] {BackupDriver.STORE});
    if (description.length == 0) {
      return null;
    }
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(description));
    BackupPaths folders = new BackupPaths(new Path(in.readUTF()), in.readUTF());
    boolean markerWritten = in.readBoolean();
    Configuration hadoop = new Configuration(false);
    hadoop.readFields(in);
    return new BackupClient(
        driver, new HadoopStorage(folders, hadoop, markerWritten), settings, report);
  }

  public Uploader uploader() {
    return uploader;
  }

  public BackupReader reader() {
    return reader;
  }

  /** Asks the driver whether it has lost that executor. */
  public boolean isGone(String executorId) {
    byte[] id = executorId.getBytes(UTF_8);
    return driver
            .apply(ByteBuffer.allocate(1 + id.length).put(BackupDriver.GONE).put(id).array())[0]
        == 1;
  }

  @Override
  public void close() {
    uploader.close();
    reader.close();
    try {
      storage.close().orTimeout(CLOSE_SECONDS, SECONDS).join();
    } catch (CompletionException e) {
      LOG.debug("The backup's file system did not close", e);
    }
  }
}
