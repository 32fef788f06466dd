package io.railyard.shuffle.fetch.lane;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.LocalOwner;
import io.railyard.transport.Endpoint;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * A credit that has been given, and the memory that is reserved for its reply.
 *
 * @param slice what {@code buffer} is a view of, or null if that is heap memory
 * @param flow chooses the connection
 * @param sentNanos a reading of {@link System#nanoTime}
 * @param receivedBefore how many bytes had come from the owner by then
 */
record PendingChunk(
    ClientStream stream,
    Credit credit,
    ByteBuffer buffer,
    @Nullable Slice slice,
    int flow,
    long sentNanos,
    long receivedBefore) {

  /** The owner's answer to the credit. Its bytes are at the start of the chunk's buffer. */
  record Answer(PendingChunk chunk, CreditReply reply, String lane, int length, long nanos) {}

  /** Never throws. */
  CompletableFuture<Answer> send(Endpoint owner) {
    return completedFuture(owner)
        .thenCompose(
            endpoint -> endpoint.requestInto(Credit.TYPE, credit.encode(), buffer, slice, flow))
        .thenApply(
            received -> {
              try {
                CreditReply reply = CreditReply.decode(received.header());
                return new Answer(
                    this, reply, received.lane(), received.length(), System.nanoTime() - sentNanos);
              } catch (IOException malformed) {
                throw new CompletionException(malformed);
              }
            });
  }

  /** Reads this process's own blocks on the calling thread. */
  Answer copy(LocalOwner owner) throws IOException {
    ByteBuffer target = buffer.slice();
    FetchReply reply = owner.copy(stream.parser().request(), target);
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
