package io.railyard.transport.collective;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.util.Futures;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * A value that becomes ready chunk by chunk, so that it can be passed on while it is still
 * arriving. A chunk here is a fixed-size part of the value, and is unrelated to a shuffle's chunks.
 *
 * @param buffer completes when the length is known
 * @param chunk gives a future that completes when the chunk at that index is filled
 */
record ChunkedValue(CompletableFuture<byte[]> buffer, IntFunction<CompletableFuture<?>> chunk) {
  /** Half of the smallest slab, and a multiple of every element type's width. */
  static final int CHUNK = 256 << 10;

  static final int MAX_BYTES = 1 << 30;
  static final byte[] EMPTY = new byte[0];

  static ChunkedValue of(CompletableFuture<byte[]> whole) {
    return new ChunkedValue(whole, index -> whole);
  }

  static ChunkedValue of(byte[] whole) {
    return of(completedFuture(whole));
  }

  /** An empty value is one empty chunk. */
  static int chunks(int length) {
    return Math.max(1, (length + CHUNK - 1) / CHUNK);
  }

  static ByteBuffer part(byte[] buffer, int index) {
    return ByteBuffer.wrap(buffer)
        .slice(index * CHUNK, Math.min(CHUNK, buffer.length - index * CHUNK));
  }

  static int checkLength(long length) {
    if (length > MAX_BYTES) {
      throw new IllegalArgumentException(
          "an operation carries at most 1 GiB, not " + length + " bytes");
    }
    return (int) length;
  }

  /** Completes with the bytes of every value, once all have arrived in full. */
  static CompletableFuture<List<byte[]>> allWhole(List<ChunkedValue> values) {
    List<CompletableFuture<byte[]>> each = values.stream().map(ChunkedValue::whole).toList();
    return Futures.all(each).thenApply(done -> each.stream().map(CompletableFuture::join).toList());
  }

  CompletableFuture<byte[]> whole() {
    return buffer.thenCompose(
        bytes ->
            Futures.all(IntStream.range(0, chunks(bytes.length)).mapToObj(chunk).toList())
                .thenApply(done -> bytes));
  }

  /** The same value, available only after {@code gate} has completed. */
  ChunkedValue after(CompletableFuture<?> gate) {
    return new ChunkedValue(gate.thenCompose(open -> buffer), chunk);
  }

  /** An empty value that becomes ready when this value is complete. */
  ChunkedValue completionSignal() {
    return of(whole().thenApply(bytes -> EMPTY));
  }
}
