package io.railyard.transport.lease;

import io.railyard.transport.Payload;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.Network;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The leases that one session's peer holds. Thread-safe. */
public final class Leases {
  private record Lease(Frame.Word generation, Payload payload, CompletableFuture<Boolean> ended) {}

  private final LeaseTable table;
  private final Network timer;
  private final Duration timeout;
  private final Map<Long, Lease> open = new HashMap<>();
  private boolean closed;

  public Leases(LeaseTable table, Network timer, Duration timeout) {
    this.table = table;
    this.timer = timer;
    this.timeout = timeout;
  }

  /**
   * Leases the payload, and takes ownership of it unless this call throws. {@code ended} runs when
   * the lease has ended.
   */
  public Frame.Rendezvous begin(Payload payload, byte[] seal, Runnable ended) throws IOException {
    Lease lease;
    synchronized (this) {
      if (closed) {
        throw new IOException("the connection is closed");
      }
      lease = new Lease(table.begin(), payload, new CompletableFuture<>());
      open.put(lease.generation().value(), lease);
    }
    Futures.always(lease.ended(), ended);
    timer.at(Deadline.after(timeout), lease.ended(), () -> end(lease.generation().value()));
    return new Frame.Rendezvous(
        lease.generation(),
        payload.slices().stream()
            .map(s -> new Frame.Range(s.region().remote(), s.offset(), (int) s.length()))
            .toList(),
        seal);
  }

  /**
   * Ends a lease. Does nothing if the id is unknown, because it has expired or is another peer's.
   */
  public void end(long id) {
    Lease lease;
    synchronized (this) {
      lease = open.remove(id);
    }
    if (lease != null) {
      table.end(lease.generation());
      lease.payload().discard();
      lease.ended().complete(true);
    }
  }

  /** See {@code Peer.borrow}. */
  public synchronized @Nullable List<Slice> borrow(long id, List<Frame.Extent> extents)
      throws ProtocolException {
    Lease lease = open.get(id);
    if (lease == null) {
      return null;
    }
    Iterator<Slice> leased = lease.payload().slices().iterator();
    List<Slice> borrowed = new ArrayList<>();
    while (borrowed.size() < extents.size() && leased.hasNext()) {
      Frame.Extent extent = extents.get(borrowed.size());
      Slice slice = leased.next();
      if (covers(slice, extent)) {
        borrowed.add(slice.share(extent.offset() - slice.offset(), extent.length()));
      }
    }
    if (borrowed.size() < extents.size()) {
      borrowed.forEach(Slice::close);
      throw new ProtocolException("it asked for bytes outside its lease");
    }
    return borrowed;
  }

  /**
   * Returns slices for a range of a lease's bytes, or null if the lease has ended, or has no such
   * range.
   */
  public synchronized @Nullable List<Slice> borrow(long id, long from, int length) {
    Lease lease = open.get(id);
    if (lease == null || from < 0 || from > lease.payload().length() - length) {
      return null;
    }
    List<Slice> borrowed = new ArrayList<>();
    long start = 0;
    for (Slice slice : lease.payload().slices()) {
      long first = Math.max(from, start);
      long end = Math.min(from + length, start + slice.length());
      if (first < end) {
        borrowed.add(slice.share(first - start, end - first));
      }
      start += slice.length();
    }
    return borrowed;
  }

  private static boolean covers(Slice slice, Frame.Extent extent) {
    return slice.region().id() == extent.region()
        && slice.region().registration(LaneId.TCP.bit()) != null
        && extent.length() >= 0
        && extent.offset() >= slice.offset()
        && extent.offset() - slice.offset() <= slice.length() - extent.length();
  }

  public void close() {
    List<Long> ids;
    synchronized (this) {
      closed = true;
      ids = List.copyOf(open.keySet());
    }
    ids.forEach(this::end);
  }
}
