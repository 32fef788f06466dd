package io.railyard.bench.fetch;

import io.railyard.bench.transport.BenchWorker;
import io.railyard.shuffle.fetch.BlockFetcher;
import io.railyard.shuffle.fetch.BlockStream;
import io.railyard.shuffle.fetch.FetchObserver;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.FailoverOptions;
import io.railyard.transport.TransportParameters;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Railyard's block fetcher, with default settings except for the lanes. */
final class RailyardFetcher implements Fetcher, FetchObserver, AutoCloseable {
  private final BenchWorker worker;
  private final BlockFetcher fetcher;
  private final String lane;
  private final List<OwnerAddress> owners;

  RailyardFetcher(String lane, List<OwnerAddress> owners) throws IOException {
    this.lane = lane;
    this.owners = owners;
    worker = new BenchWorker("lanes=" + lane, "memory.store.percent=0");
    fetcher =
        new BlockFetcher(
            worker.scope(),
            worker.settings(),
            null,
            FailoverOptions.withoutRetries(worker.settings().get(TransportParameters.TIMEOUT)));
  }

  void checkLane() {
    worker.checkLane(lane);
  }

  @Override
  public void fetch(ShuffleLayout shuffle, int reducer, Sink sink) throws IOException {
    int size = shuffle.files().blockSize();
    List<OwnerBlocks> wanted = new ArrayList<>();
    for (int owner = 0; owner < shuffle.owners(); owner++) {
      int[] maps = shuffle.mapsOf(owner);
      OwnerBlocks blocks =
          new OwnerBlocks("owner " + owner, owners.get(owner).address(), maps.length);
      for (int map : maps) {
        blocks.add(map, reducer, size);
      }
      wanted.add(blocks);
    }
    try (BlockStream stream = fetcher.open(size, wanted, this)) {
      sink.drain(stream);
    }
  }

  @Override
  public void delivered(OwnerBlocks from, String lane, int bytes, int blocks) {}

  @Override
  public void close() {
    worker.close();
  }
}
