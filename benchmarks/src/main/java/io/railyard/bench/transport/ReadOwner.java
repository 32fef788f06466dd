package io.railyard.bench.transport;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.testing.ChildJvm;
import io.railyard.transport.Payload;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** The serving side of a transport benchmark: it leases the same stored bytes to whoever asks. */
final class ReadOwner {
  static final int REQUEST = 1;
  static final int STORED = 4 << 20;

  private ReadOwner() {}

  /** {@code settings} are those of a {@link BenchWorker}. */
  static ChildJvm start(List<String> wrapper, String... settings) throws IOException {
    ProcessBuilder command = ChildJvm.withSameOptions(ReadOwner.class, settings);
    command.command().addAll(0, wrapper);
    return new ChildJvm(command);
  }

  /**
   * Encodes a request for that many ranges of that length. The first range starts at offset 0, and
   * each is followed by a gap of the same length.
   */
  static byte[] request(int ranges, int length) {
    return ByteBuffer.allocate(2 * Integer.BYTES).putInt(ranges).putInt(length).array();
  }

  static ByteBuffer content() {
    byte[] bytes = new byte[STORED];
    new SplittableRandom(STORED).nextBytes(bytes);
    return ByteBuffer.wrap(bytes);
  }

  public static void main(String[] settings) throws IOException {
    try (BenchWorker worker = new BenchWorker(settings);
        Slice stored = worker.scope().arena().allocate(Budget.STORE, STORED).join()) {
      stored.bytes().put(content());
      worker
          .scope()
          .handle(
              REQUEST,
              request -> {
                ByteBuffer header = request.header();
                Slice[] ranges = new Slice[header.getInt()];
                int length = header.getInt();
                Arrays.setAll(ranges, i -> stored.share(2L * i * length, length));
                return completedFuture(Payload.of(new byte[0], ranges));
              });
      ChildJvm.serve(worker.listen());
    }
  }
}
