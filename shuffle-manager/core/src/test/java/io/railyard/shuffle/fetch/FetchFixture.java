package io.railyard.shuffle.fetch;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.shuffle.protocol.Pieces;
import io.railyard.transport.Endpoint;
import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.Usage;
import io.railyard.transport.Worker;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** Starts sites, and checks after each test that they hold no lease and no buffer. */
abstract class FetchFixture {
  static final int PIECE = Pieces.PIECE;

  @TempDir Path folder;
  final List<Site> sites = new ArrayList<>();
  final Tally tally = new Tally();
  private final List<Worker> relays = new ArrayList<>();

  Site site(String... settings) throws IOException {
    Site site = new Site(folder, settings);
    sites.add(site);
    return site;
  }

  /** Stands between a reader and an owner. */
  interface Tamper {
    /** May change the bytes. The answer is sent when the result ends. */
    CompletableFuture<CreditReply> pass(Credit credit, CreditReply reply, ByteBuffer bytes);
  }

  /** An owner that serves {@code real}'s outputs, and lets a test damage or drop each answer. */
  WorkerAddress relay(Site real, BiPredicate<Credit, ByteBuffer> passes) throws IOException {
    return relay(
        real,
        (credit, reply, bytes) ->
            passes.test(credit, bytes) ? completedFuture(reply) : new CompletableFuture<>());
  }

  WorkerAddress relay(Site real, Tamper tamper) throws IOException {
    Worker worker = new Worker(real.settings);
    relays.add(worker);
    Scope scope = worker.openScope("shuffle", new byte[] {1});
    scope.handle(
        Credit.TYPE,
        message -> {
          Credit credit = Credit.decode(message.header());
          ByteBuffer bytes = ByteBuffer.allocate(credit.bytes());
          Endpoint.Received filled =
              scope
                  .endpoint(real.address)
                  .requestInto(Credit.TYPE, credit.encode(), bytes, null, 0)
                  .join();
          return tamper
              .pass(credit, CreditReply.decode(filled.header()), bytes.limit(filled.length()))
              .thenApply(
                  reply -> {
                    if (!(reply instanceof CreditReply.Next) || !bytes.hasRemaining()) {
                      return Payload.of(reply.encode());
                    }
                    Slice room = scope.arena().allocate(Budget.SERVING, bytes.limit()).join();
                    room.bytes().put(bytes);
                    return Payload.of(reply.encode(), room);
                  });
        });
    return worker.listen("127.0.0.1").address();
  }

  /** One block of map 1. */
  static OwnerBlocks listing(String name, WorkerAddress address, long length) {
    OwnerBlocks listed = new OwnerBlocks(name, address, 1);
    listed.add(1, 0, length);
    return listed;
  }

  @AfterEach
  void nothingIsLeftHeld() {
    relays.forEach(Worker::close);
    try {
      sites.forEach(site -> site.outputs.remove(Site.SHUFFLE));
      for (Site site : sites) {
        await()
            .pollInterval(Duration.ofMillis(10))
            .untilAsserted(
                () ->
                    assertThat(site.scope.usage())
                        .returns(0, Usage::leases)
                        .returns(0L, Usage::memoryUsed)
                        .returns(0, Usage::registrations));
      }
    } finally {
      sites.forEach(Site::close);
    }
  }

  /** The non-empty blocks of one map, as the tracker lists them. A null owner is the reader. */
  static OwnerBlocks listing(@Nullable Site owner, long mapId, int... lengths) {
    OwnerBlocks listed =
        new OwnerBlocks("owner", owner == null ? null : owner.address, lengths.length);
    IntStream.range(0, lengths.length)
        .filter(p -> lengths[p] > 0)
        .forEach(p -> listed.add(mapId, p, lengths[p]));
    return listed;
  }

  BlockStream open(Site reader, int partitions, OwnerBlocks... owners) {
    Stream.of(owners).forEach(owner -> owner.markComplete(0, partitions));
    return reader.fetcher().open(Site.SHUFFLE, List.of(owners), tally);
  }

  /** A request for partition 0 of those maps. */
  static FetchRequest firstBlocks(long... maps) {
    int[] ends = new int[maps.length];
    Arrays.fill(ends, 1);
    return new FetchRequest(Site.SHUFFLE, 0, FileAccess.NONE, maps, new int[maps.length], ends);
  }

  static @Nullable IOException whySkipped(BlockFetcher fetcher, WorkerAddress owner) {
    return fetcher.policy().whySkipOwner(fetcher.newRetryState(listing("owner", owner, 10)));
  }

  static List<ByteBuffer> blocks(BlockStream stream) throws IOException {
    try (stream) {
      List<ByteBuffer> blocks = new ArrayList<>();
      while (stream.nextBlock()) {
        blocks.add(ByteBuffer.wrap(stream.readAllBytes()));
      }
      return blocks;
    }
  }

  static ByteBuffer block(long mapId, int partition, int length) {
    return ByteBuffer.wrap(Site.block(mapId, partition, length));
  }
}
