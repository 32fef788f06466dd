package io.railyard.mapreduce.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.mapreduce.protocol.SizeReply;
import io.railyard.shuffle.fetch.BlockStream;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.transport.TransportException;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.mapreduce.CryptoUtils;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.security.IntermediateEncryptedStream;
import org.apache.hadoop.mapreduce.task.reduce.MapHost;
import org.apache.hadoop.mapreduce.task.reduce.MapOutput;
import org.apache.hadoop.util.Time;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Copies some of one node's segments into Hadoop's merge. For one thread. */
final class SegmentBatch<K, V> {
  private static final Logger LOG = LoggerFactory.getLogger(SegmentBatch.class);
  private static final long MERGE_POLL_MILLIS = 20;

  private final CopyContext<K, V> copying;
  private final MapHost host;
  private final int fetcherId;
  private final int padding;
  private final Set<TaskAttemptID> remaining;
  private final Set<TaskAttemptID> lost = new LinkedHashSet<>();
  private final Map<TaskAttemptID, SizeReply.Size> suspect = new LinkedHashMap<>();

  SegmentBatch(CopyContext<K, V> copying, MapHost host, int fetcherId) throws IOException {
    this.copying = copying;
    this.host = host;
    this.fetcherId = fetcherId;
    padding = CryptoUtils.cryptoPadding(copying.task().getJobConf());
    remaining = copying.scheduler().takeBatch(host);
  }

  /** The maps that have not been copied, the lost ones included. */
  Set<TaskAttemptID> remaining() {
    return remaining;
  }

  /** The maps whose outputs are missing or corrupt on a node that answers. */
  Set<TaskAttemptID> lost() {
    return lost;
  }

  /**
   * Copies every segment that is available.
   *
   * @throws IOException if the service cannot be reached
   * @throws UncheckedIOException if the merge fails
   */
  void copy() throws IOException, InterruptedException {
    if (!remaining.isEmpty()) {
      copy(sizes(), /* lastTry= */ false);
      // A checksum may have failed on the wire, which is no reason to run a map again.
      copy(suspect, /* lastTry= */ true);
    }
  }

  private void copy(Map<TaskAttemptID, SizeReply.Size> wanted, boolean lastTry)
      throws IOException, InterruptedException {
    while (!wanted.isEmpty()) {
      List<TaskAttemptID> order = List.copyOf(wanted.keySet());
      try (BlockStream blocks = copying.services().open(host, wanted)) {
        SegmentStream segments = new SegmentStream(blocks);
        for (TaskAttemptID map : order) {
          segments.next();
          copy(map, requireNonNull(wanted.get(map)), segments, lastTry);
          wanted.remove(map);
        }
      } catch (FetchException e) {
        if (e.getCause() != null) {
          throw e.getCause() instanceof TransportException cause ? cause : e;
        }
        lose(order.get(e.block()), Futures.describe(e));
        wanted.remove(order.get(e.block()));
      }
    }
  }

  private Map<TaskAttemptID, SizeReply.Size> sizes() throws IOException, InterruptedException {
    List<TaskAttemptID> maps = List.copyOf(remaining);
    SizeReply reply = copying.services().sizes(host, maps);
    copying.failover().of(host).onAnswer();
    Map<TaskAttemptID, SizeReply.Size> sizes = new LinkedHashMap<>();
    for (int i = 0; i < maps.size(); i++) {
      SizeReply.Size size = reply.sizes().get(i);
      if (!size.isLost() && size.raw() >= padding) {
        sizes.put(maps.get(i), size);
      } else {
        lose(maps.get(i), lost.isEmpty() ? reply.problem() : "it is missing or corrupt too");
      }
    }
    return sizes;
  }

  private void copy(TaskAttemptID map, SizeReply.Size size, SegmentStream segments, boolean lastTry)
      throws IOException, InterruptedException {
    long start = Time.monotonicNow();
    long stored = size.stored() - padding;
    long raw = size.raw() - padding;
    var output = reserve(map, raw);
    try {
      InputStream plain =
          IntermediateEncryptedStream.wrapIfNecessary(
              copying.task().getJobConf(), segments, size.stored(), null);
      output.shuffle(host, plain, stored, raw, copying.metrics(), copying.task().getReporter());
      segments.checkTransport();
    } catch (IOException | RuntimeException | InternalError e) {
      // Hadoop's native decompressors throw InternalError on corrupt input.
      output.abort();
      segments.checkTransport();
      if (lastTry) {
        lose(map, e.toString());
      } else {
        LOG.warn("Fetching the output of {} again from {}: {}", map, host, e.toString());
        suspect.put(map, size);
      }
      return;
    }
    try {
      copying.scheduler().delivered(host, stored, start, output);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    remaining.remove(map);
    copying.metrics().successFetch();
    copying.failover().of(host).onSegmentCopied();
  }

  /**
   * Waits for merge memory. No lease is held meanwhile, so a long merge costs the service nothing.
   */
  private MapOutput<K, V> reserve(TaskAttemptID map, long raw) throws InterruptedException {
    try {
      var output = copying.merger().reserve(map, raw, fetcherId);
      while (output == null) {
        // Poll, because the merge that frees memory may start only when another fetcher commits.
        Thread.sleep(MERGE_POLL_MILLIS);
        copying.merger().waitForResource();
        output = copying.merger().reserve(map, raw, fetcherId);
      }
      return output;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void lose(TaskAttemptID map, String why) {
    LOG.warn("Cannot fetch the output of {} from {}: {}", map, host, why);
    lost.add(map);
  }
}
