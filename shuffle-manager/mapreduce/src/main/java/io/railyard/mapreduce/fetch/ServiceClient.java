package io.railyard.mapreduce.fetch;

import io.railyard.mapreduce.conf.HadoopSettings;
import io.railyard.mapreduce.protocol.MapIds;
import io.railyard.mapreduce.protocol.SizeReply;
import io.railyard.mapreduce.protocol.SizeRequest;
import io.railyard.shuffle.fetch.BlockFetcher;
import io.railyard.shuffle.fetch.BlockStream;
import io.railyard.shuffle.fetch.FetchObserver;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.FailoverOptions;
import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.Worker;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import javax.crypto.SecretKey;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.reduce.MapHost;

/** One reducer's connections to the nodes' services. Thread-safe. */
final class ServiceClient implements AutoCloseable, FetchObserver {
  private final int partition;
  private final LaneCounters counters;
  private final Worker worker;
  private final Scope scope;
  private final ServiceLocator locator;
  private final BlockFetcher fetcher;

  ServiceClient(
      HadoopSettings settings, TaskAttemptID reducer, SecretKey secret, LaneCounters counters)
      throws IOException {
    this.counters = counters;
    partition = reducer.getTaskID().getId();
    Settings values = settings.forReducer();
    worker = new Worker(values);
    try {
      scope = worker.openScope(reducer.getJobID().toString(), secret.getEncoded());
    } catch (IOException e) {
      worker.close();
      throw e;
    }
    locator = new ServiceLocator(settings, scope);
    // Hadoop's scheduler does the retrying.
    fetcher =
        new BlockFetcher(
            scope,
            values,
            null,
            FailoverOptions.withoutRetries(values.get(TransportParameters.TIMEOUT)));
  }

  SizeReply sizes(MapHost host, List<TaskAttemptID> maps) throws IOException, InterruptedException {
    SizeRequest request = new SizeRequest(partition, maps.stream().map(MapIds::of).toList());
    try (Message reply =
        scope
            .endpoint(locator.find(host).get())
            .request(SizeRequest.TYPE, Payload.of(request.encode()))
            .get()) {
      return SizeReply.decode(reply.header(), maps.size());
    } catch (ExecutionException e) {
      locator.forget(host);
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    }
  }

  /** The maps' segments, in this order. */
  BlockStream open(MapHost host, Map<TaskAttemptID, SizeReply.Size> sizes) {
    OwnerBlocks blocks = new OwnerBlocks(host.getHostName(), locator.of(host), sizes.size());
    blocks.markCheckedByEngine();
    sizes.forEach((map, size) -> blocks.add(MapIds.of(map), partition, size.stored()));

    return fetcher.open(0, List.of(blocks), this);
  }

  @Override
  public void delivered(OwnerBlocks owner, String lane, int bytes, int blocks) {
    counters.carried(lane, bytes);
  }

  @Override
  public void close() {
    worker.close();
  }
}
