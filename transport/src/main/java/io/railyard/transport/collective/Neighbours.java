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

/** Sends to the members that one member is wired to. Thread-safe. */
final class Neighbours {
  /** Chunks under way on one edge. */
  private static final int WINDOW = 4;

  private static final long JOIN_POLL_MILLIS = 25;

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
   * In generation 0 the child may not have joined yet, so it is asked until the operation is over.
   */
  CompletableFuture<Boolean> ready(
      int child, long generation, String call, CompletableFuture<?> over) {
    return send(child, CollectiveHeader.of(CollectiveHeader.Kind.READY, rank, generation, call))
        .exceptionallyCompose(
            error ->
                generation > 0 || over.isDone()
                    ? failedFuture(error)
                    : completedFuture(true)
                        .thenComposeAsync(
                            again -> ready(child, generation, call, over),
                            CompletableFuture.delayedExecutor(
                                JOIN_POLL_MILLIS, MILLISECONDS, Runnable::run)));
  }

  /** Never fails: a neighbour that does not hear of it has its own deadline. */
  CompletableFuture<Boolean> abort(int member, long generation, String why) {
    return send(member, CollectiveHeader.of(CollectiveHeader.Kind.ABORT, rank, generation, why))
        .exceptionally(error -> false);
  }

  /** Sends each chunk when it is ready, unless the operation is over by then. */
  CompletableFuture<?> push(
      int member, long generation, ChunkedValue flow, CompletableFuture<?> over) {
    return flow.buffer()
        .thenCompose(
            bytes -> {
              List<CompletableFuture<Boolean>> slots =
                  new ArrayList<>(Collections.nCopies(WINDOW, completedFuture(true)));
              CompletableFuture<Boolean> outcome = new CompletableFuture<>();
              for (int i = 0; i < ChunkedValue.chunks(bytes.length); i++) {
                int index = i;
                CompletableFuture<Boolean> sent =
                    slots
                        .get(i % WINDOW)
                        .thenCompose(free -> flow.chunk().apply(index))
                        .thenCompose(
                            filled ->
                                over.isDone()
                                    ? completedFuture(false)
                                    : chunk(member, generation, bytes, index));
                Futures.when(sent, done -> {}, outcome::completeExceptionally);
                slots.set(i % WINDOW, sent);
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
    CollectiveHeader note =
        new CollectiveHeader(
            CollectiveHeader.Kind.DATA,
            rank,
            generation,
            ChunkedValue.checkLength(bytes.length),
            index,
            Checksums.crc32c(part),
            "");
    return !part.hasRemaining()
        ? send(member, note)
        : scope
            .arena()
            .allocate(Budget.SERVING, part.remaining())
            .thenCompose(
                slice -> {
                  slice.bytes().put(part);
                  return send(member, note, slice);
                });
  }

  private CompletableFuture<Boolean> send(int member, CollectiveHeader note, Slice... payload) {
    return scope
        .endpoint(members.get(member))
        .request(type, Payload.of(note.encode(), payload), timeout)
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
