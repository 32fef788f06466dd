package io.railyard.transport.lease;

import io.railyard.transport.lane.CpuAtomics;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.Registrar;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.BitSet;

/**
 * The words that peers read to learn whether a lease still holds. Word 0 is the nonce for trial
 * reads. Each other word holds the id of a live lease, or 0; ids are never reused. Thread-safe.
 */
public final class LeaseTable implements AutoCloseable {
  public static final int BYTES = 128 << 10;

  private static final int CROWDED = BYTES / Long.BYTES - 1024;

  private final Slice memory;
  private final ByteBuffer words;
  private final Frame.Word nonce;
  private final BitSet taken = new BitSet();
  private long lastId;
  private boolean closed;

  public LeaseTable(Registrar registrar) throws IOException {
    memory = registrar.allocate(BYTES, Region.Access.READ_IN_ORDER);
    words = memory.bytes();
    nonce = new Frame.Word(memory.region().remote(), 0, new SecureRandom().nextLong());
    CpuAtomics.set(words, 0, nonce.value());
  }

  public Frame.Word nonce() {
    return nonce;
  }

  public synchronized Frame.Word begin() throws IOException {
    int slot = taken.nextClearBit(1);
    if (closed || slot == BYTES / Long.BYTES) {
      throw new IOException(
          closed ? "the scope is closed" : "all " + (slot - 1) + " leases are out");
    }
    taken.set(slot);
    CpuAtomics.set(words, (long) slot * Long.BYTES, ++lastId);
    return new Frame.Word(nonce.region(), (long) slot * Long.BYTES, lastId);
  }

  /**
   * Ends a lease, which voids reads that are under way. The leased bytes may change only after
   * this.
   */
  public synchronized void end(Frame.Word generation) {
    if (!closed) {
      CpuAtomics.set(words, generation.offset(), 0L);
      VarHandle.fullFence();
      taken.clear((int) generation.offset() / Long.BYTES);
    }
  }

  /** Whether so few words are free that a reply in preparation might not get one. */
  public synchronized boolean isCrowded() {
    return taken.length() > CROWDED && open() > CROWDED;
  }

  public synchronized int open() {
    return taken.cardinality();
  }

  @Override
  public synchronized void close() {
    taken.stream().forEach(slot -> CpuAtomics.set(words, (long) slot * Long.BYTES, 0L));
    taken.clear();
    closed = true;
    memory.close();
  }
}
