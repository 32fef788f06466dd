package io.railyard.spark.fetch;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.spark.peers.DepartureWatcher;
import io.railyard.transport.util.Threads;
import java.io.IOException;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.jspecify.annotations.Nullable;

/**
 * Spark's client, for one of its fetchers. That would connect on the task's thread, and wait for a
 * vanished host through every timeout and retry. This connects beside the task, and fails an
 * owner's blocks as soon as the driver knows that it has left.
 */
final class WatchedClient extends BlockStoreClient {
  private final BlockStoreClient client;
  private final TaskContext context;
  private final @Nullable DepartureWatcher departures;
  private final Consumer<String> reached;
  private final Executor requests =
      new ThreadPoolExecutor(
          0, 1, 1, SECONDS, new LinkedBlockingQueue<>(), Threads.daemons("railyard-fallback-"));

  /**
   * Wraps a client.
   *
   * @param departures null if a service has the blocks, so that it does not matter who has left
   * @param reached gets the id of an executor whose blocks have come
   */
  WatchedClient(
      BlockStoreClient client,
      TaskContext context,
      @Nullable DepartureWatcher departures,
      Consumer<String> reached) {
    this.client = client;
    this.context = context;
    this.departures = departures;
    this.reached = reached;
  }

  @Override
  public void fetchBlocks(
      String host,
      int port,
      String executorId,
      String[] blocks,
      BlockFetchingListener listener,
      DownloadFileManager files) {
    Request request = new Request(executorId, blocks, listener);
    if (departures != null) {
      departures.watch(
          executorId,
          request.ended,
          () -> request.fail(new IOException("executor " + executorId + " has left")));
    }
    requests.execute(
        () -> {
          try {
            if (context.isCompleted()) {
              request.ended.complete(true);
            } else {
              client.fetchBlocks(host, port, executorId, blocks, request, files);
            }
          } catch (Throwable e) {
            request.fail(e);
          }
        });
  }

  @Override
  public Cause diagnoseCorruption(
      String host,
      int port,
      String executorId,
      int shuffleId,
      long mapId,
      int reduceId,
      long checksum,
      String algorithm) {
    return client.diagnoseCorruption(
        host, port, executorId, shuffleId, mapId, reduceId, checksum, algorithm);
  }

  /** The client is the block manager's, and stays open. */
  @Override
  public void close() {}

  /** Passes on one outcome for each block. */
  private final class Request implements BlockFetchingListener {
    final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final String executorId;
    private final BlockFetchingListener listener;
    private final Set<String> pending = ConcurrentHashMap.newKeySet();

    Request(String executorId, String[] blocks, BlockFetchingListener listener) {
      this.executorId = executorId;
      this.listener = listener;
      Collections.addAll(pending, blocks);
    }

    @Override
    public void onBlockFetchSuccess(String block, ManagedBuffer data) {
      if (ends(block)) {
        if (ended.isDone()) {
          reached.accept(executorId);
        }
        listener.onBlockFetchSuccess(block, data);
      }
    }

    @Override
    public void onBlockFetchFailure(String block, Throwable error) {
      if (ends(block)) {
        listener.onBlockFetchFailure(block, error);
      }
    }

    void fail(Throwable error) {
      pending.forEach(block -> onBlockFetchFailure(block, error));
    }

    private boolean ends(String block) {
      boolean first = pending.remove(block);
      if (pending.isEmpty()) {
        ended.complete(true);
      }
      return first;
    }
  }
}
