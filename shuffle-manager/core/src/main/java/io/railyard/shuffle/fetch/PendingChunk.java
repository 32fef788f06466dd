package io.railyard.shuffle.fetch;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.shuffle.protocol.LocalOwner;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.stream.Source;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * A credit as its reader keeps it: the memory that is set aside for the reply.
 *
 * @param slice what {@code buffer} is a view of, or null if that is heap memory
 * @param flow chooses the connection
 * @param sent a reading of {@link System#nanoTime}
 * @param arrivedBefore how many bytes had come from the owner by then
 */
record PendingChunk(
    ClientStream inflow,
    Credit credit,
    ByteBuffer buffer,
    @Nullable Slice slice,
    int flow,
    long sent,
    long arrivedBefore) {

  /** What came for a grant. Its bytes are at the start of the buffer. */
  record Answer(PendingChunk grant, CreditReply reply, String lane, int length, long nanos) {}

  /** Never throws. An owner that knows no credits gets the bare request. */
  CompletableFuture<Answer> send(Source owner) {
    return completedFuture(owner)
        .thenCompose(
            source ->
                inflow.isBare()
                    ? source.credit(
                        FetchRequest.TYPE, inflow.request().encode(), buffer, slice, flow)
                    : source.credit(Credit.TYPE, credit.encode(), buffer, slice, flow))
        .thenApply(
            filled -> {
              try {
                CreditReply reply =
                    inflow.isBare()
                        ? new CreditReply.Next(0, FetchReply.decode(filled.header()))
                        : CreditReply.decode(filled.header());
                return new Answer(
                    this, reply, filled.lane(), filled.length(), System.nanoTime() - sent);
              } catch (IOException malformed) {
                throw new CompletionException(malformed);
              }
            });
  }

  /** Reads this process's own blocks on the calling thread. */
  Answer copy(LocalOwner owner) throws IOException {
    ByteBuffer target = buffer.slice();
    FetchReply reply = owner.copy(inflow.request(), target);
    return new Answer(this, new CreditReply.Next(0, reply), "self", target.position(), 0);
  }

  int size() {
    return credit.bytes();
  }

  void release() {
    if (slice != null) {
      slice.close();
    }
  }
}
