package io.railyard.spark.write;

import io.railyard.shuffle.backup.Upload;
import io.railyard.spark.backup.BackupLocations;
import io.railyard.spark.metrics.ExecutorReport;
import io.railyard.spark.metrics.TaskCounters;
import java.io.IOException;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/**
 * Wraps a writer, waits for its upload, and records in the map status whether the output is backed
 * up.
 */
public final class BackedUpWriter<K, V> extends ShuffleWriter<K, V> {
  private final ShuffleWriter<K, V> writer;
  private final Upload upload;
  private final int folder;
  private final ShuffleWriteMetricsReporter metrics;
  private final TaskCounters counters;
  private boolean safe;

  public BackedUpWriter(
      ShuffleWriter<K, V> writer,
      Upload upload,
      int folder,
      ShuffleWriteMetricsReporter metrics,
      TaskCounters counters) {
    this.writer = writer;
    this.upload = upload;
    this.folder = folder;
    this.metrics = metrics;
    this.counters = counters;
  }

  @Override
  public void write(Iterator<Product2<K, V>> records) throws IOException {
    try {
      writer.write(records);
      safe = upload.finish();
    } finally {
      if (!safe) {
        upload.discard();
      }
    }
    metrics.incWriteTime(upload.waitedNanos());
    counters.add(safe ? ExecutorReport.BACKED_UP : ExecutorReport.NOT_BACKED_UP, 1);
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    if (!success) {
      upload.discard();
    }
    Option<MapStatus> status = writer.stop(success);
    if (safe && status.isDefined()) {
      status.get().updateLocation(BackupLocations.backedUp(status.get().location(), folder));
    }
    return status;
  }

  @Override
  public long[] getPartitionLengths() {
    return writer.getPartitionLengths();
  }
}
