package io.railyard.transport.collective;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.Message;
import io.railyard.transport.util.Checksums;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A value on its way from one neighbour. Thread-safe. */
final class IncomingValue {
  private final CompletableFuture<byte[]> buffer = new CompletableFuture<>();
  private final Map<Integer, CompletableFuture<Boolean>> chunks = new ConcurrentHashMap<>();
  private byte @Nullable [] bytes;

  ChunkedValue value() {
    return new ChunkedValue(buffer, this::chunk);
  }

  private CompletableFuture<Boolean> chunk(int index) {
    return chunks.computeIfAbsent(index, unused -> new CompletableFuture<>());
  }

  private synchronized byte[] bytes(int length) {
    if (bytes == null) {
      bytes = new byte[length];
    }
    return bytes;
  }

  /**
   * Reads a chunk immediately, so that the sender's lease never has to wait for this member's call.
   */
  CompletableFuture<?> receive(CollectiveHeader header, Message message) throws IOException {
    byte[] whole = bytes(header.length());
    if (whole.length != header.length()
        || message.length() != ChunkedValue.part(whole, header.chunk()).remaining()) {
      throw new IOException("a chunk does not fit its value");
    }
    buffer.complete(whole);
    ByteBuffer part = ChunkedValue.part(whole, header.chunk());
    return message
        .readInto(part)
        .thenCompose(
            lane ->
                Checksums.crc32c(part) == header.crc()
                    ? completedFuture(chunk(header.chunk()).complete(true))
                    : failedFuture(new IOException("a chunk's checksum fails")));
  }
}
