package io.railyard.shuffle.fetch;

import static java.util.Collections.nCopies;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.management.ThreadMXBean;
import io.railyard.Tier;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.testing.Proxy;
import io.railyard.transport.Endpoint;
import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.WorkerProxy;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.memory.Budget;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A slow or frozen peer delays only itself. No fault here ends before its test does. */
final class FairnessTest extends FetchFixture {
  private static final int SMALL = 32 << 10;
  private static final int MAPS = 64;

  private final List<Message> unread = new ArrayList<>();

  @AfterEach
  void resume() {
    unread.forEach(Message::close);
  }

  /** Blocks that are packed into serving memory while there is any. */
  private static OwnerBlocks smallBlocks(Site owner) throws IOException {
    OwnerBlocks listed = new OwnerBlocks("owner", owner.address, MAPS);
    for (int map = 0; map < MAPS; map++) {
      owner.write(map, SMALL);
      listed.add(map, 0, SMALL);
    }
    return listed;
  }

  /** A reader that gives credits, and reads nothing. Returns how often the owner was busy. */
  private long pausedReader(Site owner, int credits, int maps) throws IOException {
    FetchRequest request = firstBlocks(LongStream.range(0, maps).toArray());
    byte[] credit = new Credit(Credit.SINGLE, 2 << 20, request).encode();
    Endpoint endpoint = site().scope.endpoint(owner.address);
    long busy = 0;
    for (CompletableFuture<Message> reply :
        Stream.generate(() -> endpoint.request(Credit.TYPE, Payload.of(credit)))
            .limit(credits)
            .toList()) {
      unread.add(reply.join());
      busy += CreditReply.decode(reply.join().header()) == CreditReply.Unused.BUSY_SERVING ? 1 : 0;
    }
    return busy;
  }

  @ParameterizedTest
  @CsvSource({"tcp,3", "shm,3", "tcp,24"})
  void pausedReadersDelayNoOther(String lane, int paused) throws IOException {
    Site owner = site("lease.timeout=1h");
    OwnerBlocks listed = smallBlocks(owner);
    long busy = 0;
    for (int i = 0; i < paused; i++) {
      busy += pausedReader(owner, 8, MAPS);
    }
    long held = owner.scope.usage().memoryUsed();
    assertThat(busy).isPositive();
    assertThat(held == owner.scope.arena().capacity(Budget.SERVING))
        .as("whether all serving memory is held")
        .isEqualTo(paused > 3);

    assertThat(blocks(open(site("lanes=" + lane), 1, listed))).hasSize(MAPS);
    assertThat(tally.lanes).isEqualTo(Map.of(lane, (long) MAPS * SMALL));
    assertThat(owner.scope.usage().memoryUsed()).isGreaterThanOrEqualTo(held);
  }

  @Test
  void aReaderThatStopsInsideAStreamDelaysNoOther() throws IOException {
    Site owner = site("lease.timeout=1h", "threads.io=1", "threads.network=1");
    owner.write(1, 40 << 20);
    try (WorkerProxy proxy = new WorkerProxy(owner.address)) {
      proxy.stallAfter(Proxy.ANY, 1 << 20);
      BlockStream stuck = open(site("lanes=tcp"), 1, listing("owner", proxy.address(), 40 << 20));
      try (stuck) {
        await().until(() -> proxy.struck() == 1);
        assertThat(blocks(open(site("lanes=tcp"), 1, listing(owner, 1, 40 << 20))))
            .containsExactly(block(1, 0, 40 << 20));
        assertThat(tally.lanes).containsOnlyKeys("tcp");
      }
    }
  }

  @Test
  void anOwnerWithNoLeaseLeftIsBusyAndNotBlamed() throws Exception {
    Site owner = site("lease.timeout=1h", "lease.quota=1024", "store=memory", "timeout=4s");
    owner.write(0, SMALL);
    long busy = 0;
    for (int i = 0; i < 16; i++) {
      busy += pausedReader(owner, 1024, 1);
    }
    assertThat(busy).isPositive();
    OwnerBlocks listed = listing(owner, 0, SMALL);
    assertThat(blocks(open(site("timeout=1s"), 1, listed))).isEmpty();
    assertThat(tally.handedOver).containsExactly("owner 0 it was busy for 1000 ms");

    BlockStream patient = open(site(), 1, listed);
    resume();
    assertThat(blocks(patient)).containsExactly(block(0, 0, SMALL));
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void aFrozenOwnerDelaysNoOtherOwnersBlocks(String lane) throws Exception {
    int length = 3 * PIECE;
    Site healthy = site();
    healthy.write(1, length);
    AtomicInteger swallowed = new AtomicInteger();
    WorkerAddress frozen = relay(healthy, (credit, bytes) -> swallowed.incrementAndGet() < 0);
    BlockFetcher fetcher = site("memory=8m", "lanes=" + lane).fetcher();
    List<OwnerBlocks> owners = new ArrayList<>(nCopies(5, listing(healthy, 1, length)));
    owners.add(listing("frozen", frozen, length));
    Callable<Set<String>> task =
        () -> {
          Tally seen = new Tally();
          try (BlockStream stream = fetcher.open(Site.SHUFFLE, owners, seen)) {
            for (int i = 0; i < 5; i++) {
              assertThat(stream.nextBlock()).isTrue();
              assertThat(ByteBuffer.wrap(stream.readAllBytes())).isEqualTo(block(1, 0, length));
            }
          }
          assertThat(seen.handedOver).isEmpty();
          return seen.lanes.keySet();
        };
    assertThat(inThirtyTwoSlots(task)).containsOnly(Set.of(lane));
    assertThat(swallowed).hasPositiveValue();
  }

  private static <T> List<T> inThirtyTwoSlots(Callable<T> task) throws Exception {
    ExecutorService slots = Executors.newFixedThreadPool(32);
    try {
      List<T> results = new ArrayList<>();
      for (Future<T> result : slots.invokeAll(nCopies(32, task))) {
        results.add(result.get());
      }
      return results;
    } finally {
      slots.shutdownNow();
    }
  }

  /** The arena cannot pass the cap, so what counts is that the heap does not stand in for it. */
  @Test
  @Tag(Tier.CI)
  void thirtyTwoReadersOfAThousandOwnersStayInsideTheDefaultCap() throws Exception {
    int length = 64 << 10;
    Site real = site();
    real.write(1, length);
    List<OwnerBlocks> owners = new ArrayList<>();
    while (owners.size() < 1000) {
      owners.add(listing("owner", real.worker.listen("127.0.0.1").address(), length));
    }
    Site reader = site("lanes=tcp", "memory.store.percent=0");
    BlockFetcher fetcher = reader.fetcher();
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Callable<Long> task =
        () -> {
          Tally seen = new Tally();
          try (BlockStream stream = fetcher.open(Site.SHUFFLE, owners, seen)) {
            stream.transferTo(OutputStream.nullOutputStream());
          }
          assertThat(seen.lanes).isEqualTo(Map.of("tcp", 1000L * length));
          return threads.getCurrentThreadAllocatedBytes();
        };
    assertThat(inThirtyTwoSlots(task).stream().mapToLong(Long::longValue).sum())
        .as("heap that the readers allocated")
        .isLessThan(32 * 1000L * length / 4);
    assertThat(reader.scope.usage().connections())
        .as("one for each owner, as far as ulimit -n allows")
        .isEqualTo(Math.min(1000, Parameters.endpoints(reader.settings)));
    assertThat(reader.scope.usage().memoryReserved()).isLessThanOrEqualTo(48L << 20);
  }
}
