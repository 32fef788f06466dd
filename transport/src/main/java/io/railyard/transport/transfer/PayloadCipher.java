package io.railyard.transport.transfer;

import io.railyard.transport.Payload;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.AesGcm;
import io.railyard.transport.wire.SessionKeys;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Encrypts one session's payloads into the only memory that its peer can read, and decrypts those
 * that arrive. Thread-safe.
 *
 * <p>A payload is cut into records of {@link #RECORD} bytes. Their tags travel in the control
 * frame, so the encrypted bytes are exactly as long as the plain ones.
 *
 * <pre>
 * seal   counter of the first record:8, then a tag:16 for each record
 * </pre>
 */
public final class PayloadCipher {
  /** Every slab's size is a multiple of this, so a record never spans two slabs. */
  public static final int RECORD = 64 << 10;

  private static final ThreadLocal<byte[]> SCRATCH =
      ThreadLocal.withInitial(() -> new byte[RECORD + AesGcm.TAG]);

  /** A payload's encrypted copy. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
  public record Sealed(Payload payload, byte[] seal) {}

  private final ScopeResources scope;
  private final SessionKeys keys;
  private final AtomicLong counter = new AtomicLong();

  public PayloadCipher(ScopeResources scope, SessionKeys keys) {
    this.scope = scope;
    this.keys = keys;
  }

  /**
   * Encrypts a copy of the payload, and closes the original. Any wait for memory ends when leases
   * expire.
   */
  public CompletableFuture<Sealed> seal(Payload plain) {
    CompletableFuture<List<Slice>> room = scope.allocateCopy(plain.length());
    // Avoid the serving threads, which may all be waiting for the memory that this payload holds.
    return room.thenCompose(
            slices -> {
              Payload copy = new Payload(plain.header(), slices);
              CompletableFuture<Sealed> filled =
                  Futures.on(
                      scope.worker().pools()::copy, () -> new Sealed(copy, fill(slices, plain)));
              Futures.when(filled, done -> {}, error -> copy.discard());
              return filled;
            })
        .whenComplete((done, error) -> plain.discard());
  }

  private byte[] fill(List<Slice> targets, Payload plain) throws IOException {
    int records = records(plain.length());
    long next = counter.getAndAdd(records);
    ByteBuffer seal = ByteBuffer.allocate(Long.BYTES + AesGcm.TAG * records).putLong(next);
    byte[] scratch = SCRATCH.get();
    Iterator<Slice> sources = plain.slices().iterator();
    Slice source = sources.next();
    long taken = 0;
    for (Slice target : targets) {
      for (ByteBuffer out = target.bytes(); out.hasRemaining(); ) {
        int length = Math.min(RECORD, out.remaining());
        for (int at = 0, step; at < length; at += step, taken += step) {
          while (taken == source.length()) {
            source = sources.next();
            taken = 0;
          }
          step = (int) Math.min(length - at, source.length() - taken);
          source.copyTo(taken, ByteBuffer.wrap(scratch, at, step));
        }
        keys.payloadsOut().seal(next++, scratch, 0, length);
        out.put(scratch, 0, length);
        seal.put(scratch, length, AesGcm.TAG);
      }
    }
    return seal.array();
  }

  /**
   * Decrypts in place the part of a payload that starts {@code from} bytes into it.
   *
   * @throws IOException if it is not what the peer sealed
   */
  void open(ByteBuffer bytes, long from, byte[] seal) throws IOException {
    byte[] scratch = SCRATCH.get();
    if (seal.length < Long.BYTES + (long) AesGcm.TAG * records(from + bytes.limit())) {
      throw new IOException("its payload is not sealed");
    }
    long first = ByteBuffer.wrap(seal).getLong();
    for (int at = 0, length; at < bytes.limit(); at += length) {
      length = Math.min(RECORD, bytes.limit() - at);
      int record = (int) ((from + at) / RECORD);
      bytes.get(at, scratch, 0, length);
      System.arraycopy(seal, Long.BYTES + AesGcm.TAG * record, scratch, length, AesGcm.TAG);
      if (!keys.payloadsIn().open(first + record, scratch, 0, length)) {
        throw new IOException("its encrypted bytes were changed on the way");
      }
      bytes.put(at, scratch, 0, length);
    }
  }

  private static int records(long length) {
    return Math.toIntExact((length + RECORD - 1) / RECORD);
  }
}
