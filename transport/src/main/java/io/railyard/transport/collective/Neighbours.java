package io.railyard.transport.collective;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Checksums;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Sends one member's messages to its parent and children in the tree. Thread-safe. */
final class Neighbours {
  /** The most chunks of one value that are in flight to one neighbour. */
  private static final int MAX_IN_FLIGHT = 4;

  private static final long JOIN_RETRY_MILLIS = 25;

  private final Scope scope;
  private final int type;
  private final List<WorkerAddress> members;
  private final int rank;
  private final Duration timeout;

  Neighbours(Scope scope, int type, List<WorkerAddress> members, int rank, Duration timeout) {
    this.scope = scope;
    this.type = type;
    this.members = members;
    this.rank = rank;
    this.timeout = timeout;
  }

  String name(int member) {
    return "member " + member + " (" + members.get(member) + ")";
  }

  /**
   * Tells a child which call this member has made. In generation 0 the child may not have joined
   * yet, so the message is retried until the operation ends.
   */
  CompletableFuture<Boolean> sendReady(
      int child, long generation, String call, CompletableFuture<?> operationResult) {
    return send(child, CollectiveHeader.of(CollectiveHeader.Kind.READY, rank, generation, call))
        .exceptionallyCompose(
            error ->
                generation > 0 || operationResult.isDone()
                    ? failedFuture(error)
                    : completedFuture(true)
                        .thenComposeAsync(
                            again -> sendReady(child, generation, call, operationResult),
                            CompletableFuture.delayedExecutor(
                                JOIN_RETRY_MILLIS, MILLISECONDS, Runnable::run)));
  }

  /**
   * Tells a neighbour that a generation has failed. The future never fails, because a neighbour
   * that misses the message times out by itself.
   */
  CompletableFuture<Boolean> abort(int member, long generation, String why) {
    return send(member, CollectiveHeader.of(CollectiveHeader.Kind.ABORT, rank, generation, why))
        .exceptionally(error -> false);
  }

  /** Sends each chunk when it is ready, unless the operation is over by then. */
  CompletableFuture<?> push(
      int member, long generation, ChunkedValue value, CompletableFuture<?> operationResult) {
    return value
        .buffer()
        .thenCompose(
            bytes -> {
              List<CompletableFuture<Boolean>> slots =
                  new ArrayList<>(Collections.nCopies(MAX_IN_FLIGHT, completedFuture(true)));
              CompletableFuture<Boolean> outcome = new CompletableFuture<>();
              for (int i = 0; i < ChunkedValue.chunks(bytes.length); i++) {
                int index = i;
                CompletableFuture<Boolean> sent =
                    slots
                        .get(i % MAX_IN_FLIGHT)
                        .thenCompose(free -> value.chunk().apply(index))
                        .thenCompose(
                            filled ->
                                operationResult.isDone()
                                    ? completedFuture(false)
                                    : chunk(member, generation, bytes, index));
                Futures.when(sent, done -> {}, outcome::completeExceptionally);
                slots.set(i % MAX_IN_FLIGHT, sent);
              }
              Futures.when(
                  Futures.all(slots),
                  done -> outcome.complete(true),
                  outcome::completeExceptionally);
              return outcome;
            });
  }

  private CompletableFuture<Boolean> chunk(int member, long generation, byte[] bytes, int index) {
    ByteBuffer part = ChunkedValue.part(bytes, index);
    CollectiveHeader header =
        new CollectiveHeader(
            CollectiveHeader.Kind.DATA,
            rank,
            generation,
            ChunkedValue.checkLength(bytes.length),
            index,
            Checksums.crc32c(part),
            "");
    return !part.hasRemaining()
        ? send(member, header)
        : scope
            .arena()
            .allocate(Budget.SERVING, part.remaining())
            .thenCompose(
                slice -> {
                  slice.bytes().put(part);
                  return send(member, header, slice);
                });
  }

  private CompletableFuture<Boolean> send(int member, CollectiveHeader header, Slice... payload) {
    return scope
        .endpoint(members.get(member))
        .request(type, Payload.of(header.encode(), payload), timeout)
        .thenApply(
            reply -> {
              reply.close();
              return true;
            })
        .exceptionallyCompose(
            error ->
                failedFuture(
                    new IOException(
                        "cannot reach " + name(member) + ": " + Futures.describe(error), error)));
  }
}
