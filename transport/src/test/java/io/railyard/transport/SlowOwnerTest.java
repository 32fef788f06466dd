package io.railyard.transport;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Owners whose one serving thread waits for a disk, which the test lets finish each read. */
final class SlowOwnerTest extends NodeFixture {
  private static final int READ = 20;
  private static final int BYTES = 64 << 10;
  private static final int READ_MILLIS = 100;

  /** So many reads take twice the timeout. */
  private static final int BACKLOG = 30;

  private static final String TIMEOUT = "timeout=1500ms";

  private final Semaphore disk = new Semaphore(0);
  private final AtomicInteger reads = new AtomicInteger();

  @AfterEach
  void finishAllReads() {
    disk.release(1000);
  }

  private Node owner(String timeout) throws IOException {
    Node owner = node(timeout, "threads.io=1", "lease.quota=64");
    owner.scope.handle(
        READ,
        request -> {
          reads.incrementAndGet();
          disk.acquireUninterruptibly();
          return owner
              .scope
              .arena()
              .allocate(Budget.SERVING, BYTES)
              .thenApply(slice -> Payload.of(new byte[0], slice));
        });
    return owner;
  }

  private static List<CompletableFuture<Endpoint.Received>> credits(
      Node reader, WorkerAddress owner, int count) {
    Endpoint endpoint = reader.endpoint(owner);
    endpoint.currentRoute().join();
    return Stream.generate(
            () -> endpoint.requestInto(READ, new byte[0], ByteBuffer.allocate(BYTES), null, 0))
        .limit(count)
        .toList();
  }

  private void readSlowly(int count) {
    for (int read = 0; read < count; read++) {
      CompletableFuture.runAsync(
              disk::release, CompletableFuture.delayedExecutor(READ_MILLIS, MILLISECONDS))
          .join();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void aCreditBehindTheReadersOwnOutlastsTheTimeout(String lane) throws IOException {
    // With this timeout the owner sends no notice, so only its replies can show progress.
    Node owner = owner("timeout=1h");
    var credits = credits(node(TIMEOUT, "lanes=" + lane), owner.address, BACKLOG);
    readSlowly(BACKLOG);
    assertThat(credits.stream().map(credit -> credit.join().lane())).containsOnly(lane);
  }

  @Test
  void aCreditBehindOtherReadersOutlastsTheTimeout() throws IOException {
    Node owner = owner(TIMEOUT);
    var others = credits(node("lanes=tcp"), owner.address, BACKLOG);
    readSlowly(1);
    var last = credits(node(TIMEOUT, "lanes=tcp"), owner.address, 1).get(0);
    readSlowly(BACKLOG - 2);
    assertThat(last).isNotDone();
    readSlowly(2);
    assertThat(last.join()).returns("tcp", Endpoint.Received::lane);
    assertThat(others.stream().map(credit -> credit.join().length())).containsOnly(BYTES);
  }

  @Test
  void anOwnerWhoseDiskHangsIsTimedOutAndThenSkipsTheAbandonedRequests() throws IOException {
    Node owner = owner(TIMEOUT);
    Node reader = node(TIMEOUT, "lanes=tcp");
    assertThat(Node.failure(credits(reader, owner.address, 5).get(0)).reason())
        .isEqualTo(Reason.TIMEOUT);
    await().until(() -> owner.scope.usage().connections() == 0);

    finishAllReads();
    assertThat(credits(reader, owner.address, 1).get(0).join().length()).isEqualTo(BYTES);
    assertThat(reads).as("the read that hung, and the new one").hasValue(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {100, BYTES})
  void aReplyThatCannotBeSentFailsAtOnceAndHoldsNothing(int bytes) throws IOException {
    Node owner = node("lease.quota=1");
    owner.scope.handle(
        READ,
        request -> {
          Slice closed = owner.scope.arena().allocate(Budget.SERVING, bytes).join();
          Slice open = owner.scope.arena().allocate(Budget.SERVING, bytes).join();
          closed.close();
          return completedFuture(Payload.of(new byte[0], closed, open));
        });
    Node reader = node("lanes=tcp", "timeout=1h");
    Endpoint endpoint = reader.endpoint(owner.address);
    for (int attempt = 0; attempt < 3; attempt++) {
      var credit = endpoint.requestInto(READ, new byte[0], ByteBuffer.allocate(2 * bytes), null, 0);
      assertThat(Node.failure(credit))
          .returns(Reason.REJECTED, TransportException::reason)
          .hasMessageContaining("the slice is closed");
    }
    assertThat(owner.scope.usage().memoryUsed()).isZero();
  }
}
