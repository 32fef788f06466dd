package io.railyard.bench.fetch;

import io.railyard.bench.transport.Station;
import io.railyard.testing.Proxy;
import io.railyard.transport.WorkerAddress;
import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** Where one owner of a {@link FetchOwner} listens, for either side. */
record Owner(int nettyPort, WorkerAddress address) {
  /** Reads what {@link #text} wrote, with spaces between owners. */
  static List<Owner> parse(String line) {
    return Arrays.stream(line.split(" ", -1))
        .map(owner -> owner.split(",", -1))
        .map(parts -> new Owner(Integer.parseInt(parts[0]), Station.address(parts[1])))
        .toList();
  }

  String text() {
    return nettyPort + "," + HexFormat.of().formatHex(address.encode());
  }

  Owner behind(Proxy proxy) throws IOException {
    return new Owner(
        proxy.route(nettyPort),
        new WorkerAddress(address.id(), address.host(), proxy.route(address.port())));
  }
}
