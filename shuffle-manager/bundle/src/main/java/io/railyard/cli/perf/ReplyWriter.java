package io.railyard.cli.perf;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.transport.Payload;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Writes the bytes of one reply. */
interface ReplyWriter {
  void write(Slice slice) throws IOException;

  /** Builds the reply once its memory has been allocated. */
  static CompletableFuture<Payload> reply(
      CompletableFuture<Slice> allocation, String header, ReplyWriter writer) {
    return allocation.thenApply(
        slice -> {
          try (slice) {
            writer.write(slice);
            return Payload.of(header.getBytes(UTF_8), slice.share());
          } catch (IOException e) {
            throw new CompletionException(e);
          }
        });
  }
}
