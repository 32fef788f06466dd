package io.railyard.bench.transport;

import io.railyard.testing.ChildJvm;
import io.railyard.transport.Endpoint;
import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Futures;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * Reads from a {@link ReadOwner}. Each read has its own request, lease, generation check and
 * release, as a fetch has.
 *
 * @param ranges how many separate ranges one read gathers
 * @param length of each range
 */
record ReadLoop(BenchWorker reader, ChildJvm owner, int ranges, int length, int inFlight) {
  /** Does that many reads, checks their bytes, and returns the bytes a second. */
  double rate(int count) {
    Scope scope = reader.scope();
    Endpoint endpoint = scope.endpoint(BenchWorker.address(owner.line()));
    int size = ranges * length;
    List<Slice> targets =
        Stream.generate(() -> scope.arena().allocate(Budget.RECEIVING, size).join())
            .limit(inFlight)
            .toList();
    targets.forEach(target -> target.bytes().put(new byte[size]));
    List<CompletableFuture<Long>> chains = new ArrayList<>();
    AtomicInteger left = new AtomicInteger(count);
    long start = System.nanoTime();
    for (Slice target : targets) {
      chains.add(Futures.repeat(() -> read(endpoint, target), done -> left.getAndDecrement() > 0));
    }
    Futures.all(chains).join();
    double seconds = (System.nanoTime() - start) / 1e9;
    ByteBuffer content = ReadOwner.content();
    for (Slice target : targets) {
      try (target) {
        for (int i = 0; i < ranges; i++) {
          if (!target
              .bytes()
              .slice(i * length, length)
              .equals(content.slice(2 * i * length, length))) {
            throw new IllegalStateException("a read returned the wrong bytes");
          }
        }
      }
    }
    return (double) count * size / seconds;
  }

  private CompletableFuture<String> read(Endpoint endpoint, Slice target) {
    return endpoint
        .request(ReadOwner.REQUEST, Payload.of(ReadOwner.request(ranges, length)))
        .thenCompose(message -> message.readInto(target));
  }
}
