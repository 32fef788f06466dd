package io.railyard.bench.fetch;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.spark.network.BlockTransferService;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.storage.ShuffleBlockId;

/**
 * Fetches through Spark's block transfer service, with the requests that
 * ShuffleBlockFetcherIterator would make.
 */
record NettyFetcher(BlockTransferService service, List<OwnerAddress> owners) implements Fetcher {
  /** The default of {@code spark.reducer.maxSizeInFlight}. A request is a fifth of it. */
  private static final int IN_FLIGHT = 48 << 20;

  private record Request(int port, List<String> blocks) {}

  @Override
  public void fetch(ShuffleLayout shuffle, int reducer, Sink sink)
      throws IOException, InterruptedException {
    BlockingQueue<Object> arrived = new LinkedBlockingQueue<>();
    BlockFetchingListener listener =
        new BlockFetchingListener() {
          @Override
          public void onBlockFetchSuccess(String block, ManagedBuffer bytes) {
            arrived.add(bytes.retain());
          }

          @Override
          public void onBlockFetchFailure(String block, Throwable cause) {
            arrived.add(cause);
          }
        };
    int room = IN_FLIGHT / shuffle.files().blockSize();
    Queue<Request> requests = requests(shuffle, reducer);
    int inFlight = send(requests, 0, room, listener);
    while (inFlight > 0) {
      Object next = arrived.take();
      if (!(next instanceof ManagedBuffer block)) {
        throw new IOException("Spark could not fetch a block: " + next);
      }
      // Spark asks for more before it hands the block over.
      inFlight = send(requests, inFlight - 1, room, listener);
      try (InputStream in = block.createInputStream()) {
        sink.drain(in);
      } finally {
        block.release();
      }
    }
  }

  private Queue<Request> requests(ShuffleLayout shuffle, int reducer) {
    int size = shuffle.files().blockSize();
    int perRequest = (IN_FLIGHT / 5 + size - 1) / size;
    List<Request> requests = new ArrayList<>();
    for (int owner = 0; owner < shuffle.owners(); owner++) {
      int[] maps = shuffle.mapsOf(owner);
      for (int from = 0; from < maps.length; from += perRequest) {
        List<String> blocks =
            Arrays.stream(maps, from, Math.min(maps.length, from + perRequest))
                .mapToObj(map -> new ShuffleBlockId(size, map, reducer).name())
                .toList();
        requests.add(new Request(owners.get(owner).nettyPort(), blocks));
      }
    }
    Collections.shuffle(requests, ThreadLocalRandom.current());
    return new ArrayDeque<>(requests);
  }

  /** Sends the requests that fit, and returns how many blocks are then in flight. */
  private int send(Queue<Request> requests, int before, int room, BlockFetchingListener listener) {
    int inFlight = before;
    while (!requests.isEmpty()
        && (inFlight == 0 || inFlight + requests.element().blocks().size() <= room)) {
      Request request = requests.remove();
      service.fetchBlocks(
          "127.0.0.1",
          request.port(),
          "driver",
          request.blocks().toArray(String[]::new),
          listener,
          null);
      inFlight += request.blocks().size();
    }
    return inFlight;
  }
}
