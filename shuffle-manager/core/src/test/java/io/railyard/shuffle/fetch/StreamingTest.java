package io.railyard.shuffle.fetch;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.transport.WorkerAddress;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Streams and their credits. */
final class StreamingTest extends FetchFixture {
  private static final int LENGTH = 8 * PIECE + 17;

  private final List<Credit> credits = new CopyOnWriteArrayList<>();
  private final AtomicLong sent = new AtomicLong();

  private OwnerBlocks owner(int length, Tamper tamper) throws IOException {
    // A relay that holds replies back would otherwise stop at its quota.
    Site real = site("lease.quota=64");
    real.write(1, length);
    return listing(
        "owner",
        relay(
            real,
            (credit, reply, bytes) -> {
              credits.add(credit);
              sent.addAndGet(bytes.remaining());
              return tamper.pass(credit, reply, bytes);
            }),
        length);
  }

  private static int number(CreditReply reply) {
    return ((CreditReply.Next) reply).number();
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void anOwnerIsAskedOnceAndSendsNoByteTwice(String lane) throws IOException {
    OwnerBlocks listed = owner(LENGTH, (credit, reply, bytes) -> completedFuture(reply));
    assertThat(blocks(open(site("chunk=256k", "lanes=" + lane), 1, listed)))
        .containsExactly(block(1, 0, LENGTH));
    assertThat(sent).hasValue(LENGTH);
    assertThat(credits.stream().map(Credit::stream).distinct()).hasSize(1);
    assertThat(credits).as("only the first window").filteredOn(c -> c.request() != null).hasSize(4);
    assertThat(tally.lanes).containsOnlyKeys(lane);
  }

  @Test
  void repliesThatOvertakeEachOtherAreReadInOrder() throws IOException {
    CompletableFuture<Boolean> second = new CompletableFuture<>();
    Executor later = CompletableFuture.delayedExecutor(50, MILLISECONDS);
    OwnerBlocks listed =
        owner(
            LENGTH,
            (credit, reply, bytes) -> {
              if (number(reply) == 1) {
                second.complete(true);
              }
              return number(reply) == 0
                  ? second.thenApplyAsync(passed -> reply, later)
                  : completedFuture(reply);
            });
    assertThat(blocks(open(site("chunk=256k"), 1, listed))).containsExactly(block(1, 0, LENGTH));
    assertThat(sent).hasValue(LENGTH);
  }

  @Test
  void theWindowGrowsToFillALongRoundTrip() throws IOException {
    AtomicInteger out = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    Executor later = CompletableFuture.delayedExecutor(100, MILLISECONDS);
    OwnerBlocks listed =
        owner(
            64 * PIECE,
            (credit, reply, bytes) -> {
              most.accumulateAndGet(out.incrementAndGet(), Math::max);
              return CompletableFuture.supplyAsync(out::decrementAndGet, later)
                  .thenApply(n -> reply);
            });
    assertThat(blocks(open(site("chunk=256k", "lanes=tcp"), 1, listed)))
        .containsExactly(block(1, 0, 64 * PIECE));
    assertThat(most).as("it began with 4").hasValueGreaterThan(8);
  }

  @Test
  void everyOwnerSendsWhileNoneHasAnswered() throws IOException {
    CompletableFuture<Boolean> allAsked = new CompletableFuture<>();
    Set<Integer> asked = ConcurrentHashMap.newKeySet();
    Site real = site();
    real.write(1, 1500 << 10);
    OwnerBlocks[] owners = new OwnerBlocks[8];
    for (int i = 0; i < owners.length; i++) {
      int number = i;
      Tamper held =
          (credit, reply, bytes) -> {
            asked.add(number);
            return allAsked.thenApply(all -> reply);
          };
      owners[i] = listing("owner", relay(real, held), 1500 << 10);
    }
    BlockStream stream = open(site(), 1, owners);
    await().until(() -> asked.size() == owners.length);
    allAsked.complete(true);
    assertThat(blocks(stream)).hasSize(8).containsOnly(block(1, 0, 1500 << 10));
  }

  @Test
  void ownersThatAreConnectedAlreadyEachGetAPartOfTheShare() throws IOException {
    Site real = site();
    Site reader = site("lanes=tcp", "memory.store.percent=0");
    real.write(1, 1500 << 10);
    Set<Integer> asked = ConcurrentHashMap.newKeySet();
    OwnerBlocks[] owners = new OwnerBlocks[8];
    for (int i = 0; i < owners.length; i++) {
      int number = i;
      WorkerAddress mute =
          relay(
              real,
              (credit, reply, bytes) -> {
                asked.add(number);
                return new CompletableFuture<>();
              });
      reader.scope.endpoint(mute).route().join();
      owners[i] = new OwnerBlocks("owner", mute, 20);
      for (int map = 1; map <= 20; map++) {
        owners[i].add(map, 0, 1500 << 10);
      }
    }
    BlockStream unread = open(reader, 1, owners);
    try (unread) {
      await().untilAsserted(() -> assertThat(asked).hasSize(owners.length));
    }
  }

  @Test
  void aDamagedReplyInsideAStreamIsFetchedAgain() throws IOException {
    OwnerBlocks listed =
        owner(
            LENGTH,
            (credit, reply, bytes) -> {
              if (number(reply) == 2 && credit.stream() == credits.get(0).stream()) {
                bytes.put(9, (byte) (bytes.get(9) ^ 1));
              }
              return completedFuture(reply);
            });
    assertThat(blocks(open(site("chunk=256k"), 1, listed))).containsExactly(block(1, 0, LENGTH));
    assertThat(credits)
        .filteredOn(credit -> credit.stream() == Credit.SINGLE)
        .first()
        .returns(2L * PIECE, credit -> credit.request().offset());
  }

  @Test
  void aStreamThatItsOwnerForgetsIsOpenedAgain() throws IOException {
    OwnerBlocks listed =
        owner(
            LENGTH,
            (credit, reply, bytes) ->
                completedFuture(credit.request() == null ? CreditReply.Unused.UNKNOWN : reply));
    assertThat(blocks(open(site("chunk=256k"), 1, listed))).containsExactly(block(1, 0, LENGTH));
    assertThat(credits.stream().map(Credit::stream).distinct()).hasSizeGreaterThan(1);
    assertThat(tally.handedOver).isEmpty();
  }

  /** As if the owner had forgotten the stream, and a late credit had opened it again. */
  @Test
  void aReplyWithTheWrongNumberIsNotTakenForTheNext() throws IOException {
    OwnerBlocks listed =
        owner(
            LENGTH,
            (credit, reply, bytes) ->
                completedFuture(
                    number(reply) == 2 || number(reply) == 3
                        ? new CreditReply.Next(
                            5 - number(reply), ((CreditReply.Next) reply).reply())
                        : reply));
    assertThat(blocks(open(site("chunk=256k"), 1, listed))).containsExactly(block(1, 0, LENGTH));
    assertThat(sent).hasValueGreaterThan(LENGTH);
  }

  @ParameterizedTest
  @CsvSource({"shm,32m,1", "tcp,32m,2", "tcp,0,3", "shm,0,4"})
  void blocksOfAnyLengthComeWhole(String lane, String cache, long seed) throws IOException {
    Random random = new Random(seed);
    Site owner = site("index.cache=" + cache);
    OwnerBlocks listed = new OwnerBlocks("owner", owner.address, 60);
    List<ByteBuffer> expected = new ArrayList<>();
    for (int map = 0; map < 20; map++) {
      int[] lengths =
          IntStream.range(0, 3)
              .map(p -> 1 + random.nextInt(1 << (5 * random.nextInt(5))))
              .toArray();
      owner.write(map, lengths);
      for (int p = 0; p < lengths.length; p++) {
        // The engine's sizes are estimates, in either direction.
        listed.add(map, p, 1 + random.nextInt(2 * lengths[p]));
        expected.add(block(map, p, lengths[p]));
      }
    }
    assertThat(blocks(open(site("chunk=256k", "lanes=" + lane), 3, listed))).isEqualTo(expected);
    assertThat(tally.lanes).containsOnlyKeys(lane);
  }
}
