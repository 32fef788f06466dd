package io.railyard.bench.fetch;

import io.railyard.bench.transport.BenchWorker;
import io.railyard.testing.Proxy;
import io.railyard.transport.WorkerAddress;
import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** The addresses of one owner in a {@link FetchOwner}: Spark's Netty port and Railyard's worker. */
record OwnerAddress(int nettyPort, WorkerAddress address) {
  /** Reads what {@link #text} wrote, with spaces between owners. */
  static List<OwnerAddress> parse(String line) {
    return Arrays.stream(line.split(" ", -1))
        .map(owner -> owner.split(",", -1))
        .map(parts -> new OwnerAddress(Integer.parseInt(parts[0]), BenchWorker.address(parts[1])))
        .toList();
  }

  String text() {
    return nettyPort + "," + HexFormat.of().formatHex(address.encode());
  }

  OwnerAddress behind(Proxy proxy) throws IOException {
    return new OwnerAddress(
        proxy.route(nettyPort),
        new WorkerAddress(address.id(), address.host(), proxy.route(address.port())));
  }
}
