package io.railyard.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.Worker;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Map;
import java.util.SplittableRandom;

/** The other process of a transport benchmark: it leases the same stored bytes to whoever asks. */
final class ReadOwner {
  static final int REQUEST = 1;
  private static final byte[] SECRET = "a benchmark on loopback".getBytes(UTF_8);

  private ReadOwner() {}

  static Worker verbsWorker(String device, int gidIndex) {
    Map<String, String> settings =
        Map.of(
            "lanes",
            "verbs",
            "bind",
            "127.0.0.1",
            "verbs.devices",
            device,
            "verbs.gid.index",
            Integer.toString(gidIndex));
    return new Worker(TransportParameters.REGISTRY.resolve("", settings));
  }

  static Scope scope(Worker worker) throws IOException {
    return worker.openScope("bench", SECRET);
  }

  static ByteBuffer content(int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(length).nextBytes(bytes);
    return ByteBuffer.wrap(bytes);
  }

  /** Takes a device, a GID index and a length; prints its address; ends with its input. */
  public static void main(String[] args) throws IOException {
    try (Worker worker = verbsWorker(args[0], Integer.parseInt(args[1]))) {
      Scope scope = scope(worker);
      int length = Integer.parseInt(args[2]);
      try (Slice stored = scope.arena().allocate(Budget.STORE, length).join()) {
        stored.bytes().put(content(length));
        scope.handle(REQUEST, request -> completedFuture(Payload.of(new byte[0], stored.share())));
        System.out.println(HexFormat.of().formatHex(worker.listen("127.0.0.1").address().encode()));
        System.in.transferTo(OutputStream.nullOutputStream());
      }
    }
  }
}
