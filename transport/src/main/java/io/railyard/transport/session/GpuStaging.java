package io.railyard.transport.session;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lease.Leases;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.transfer.LeaseRead;
import io.railyard.transport.util.Checksums;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Copies part of a leased payload out of GPU memory, for a reader whose lanes cannot reach it
 * there. The owner copies it into pinned host memory and answers with that, like any reply. Both
 * sides of a session may ask. These requests have limits, threads and memory of their own, so that
 * they never wait for the leases that they serve. Thread-safe.
 *
 * <pre>
 * request   lease:8 from:8 length:4 checksum wanted:1
 * answer    CRC32C:4, or nothing if the lease has ended
 * </pre>
 */
final class GpuStaging {
  private static final int REQUEST_BYTES = 21;

  private final Session session;
  private final ScopeResources scope;
  private final Leases leases;
  private final Requester requester;
  private final Responder responder;

  GpuStaging(Session session, Leases leases) {
    this.session = session;
    this.scope = session.scope();
    this.leases = leases;
    requester = new Requester(session);
    responder = new Responder(session, scope.worker().pools()::copy, type -> this::answer);
  }

  Responder responder() {
    return responder;
  }

  /** Fills a slice of host memory. Completes with the lane that carried the bytes. */
  CompletableFuture<String> fetch(LeaseRead whole, long from, Slice target) {
    // Ask for a checksum over TCP: its own is weak, and no higher layer may get to check these
    // bytes.
    return fetch(whole, from, target, !session.laneSelector().prefersOneSided());
  }

  private CompletableFuture<String> fetch(
      LeaseRead whole, long from, Slice target, boolean checked) {
    int length = (int) target.length();
    byte[] header =
        ByteBuffer.allocate(REQUEST_BYTES)
            .putLong(whole.lease())
            .putLong(from)
            .putInt(length)
            .put((byte) (checked ? 1 : 0))
            .array();
    CompletableFuture<Message> reply = new CompletableFuture<>();
    scope
        .network()
        .at(whole.deadline(), reply, () -> reply.completeExceptionally(whole.late(null)));
    requester.send(Frame.Request.STAGE, Payload.of(header), reply, () -> {});
    return reply.thenCompose(
        message -> {
          try (message) {
            if (message.header().remaining() != Integer.BYTES || message.length() != length) {
              return failedFuture(whole.voided(new IOException("the lease has ended")));
            }
            CompletableFuture<String> read = message.readInto(target);
            return !checked
                ? read.thenCompose(
                    lane ->
                        lane.equals(LaneId.TCP.toString())
                                && message.body() instanceof Frame.Rendezvous
                            ? fetch(whole, from, target, true)
                            : completedFuture(lane))
                : read.thenCompose(
                    lane ->
                        Futures.on(
                            scope.worker().pools()::copy,
                            () -> {
                              if (crc(target) != message.header().getInt()) {
                                throw whole.voided(
                                    new IOException("its bytes were damaged on the way"));
                              }
                              return lane;
                            }));
          }
        });
  }

  private CompletableFuture<Payload> answer(Message request) throws IOException {
    ByteBuffer in = request.header();
    if (in.remaining() != REQUEST_BYTES
        || in.getInt(16) < 1
        || in.getInt(16) > scope.arena().maxAllocation()) {
      throw new IOException("malformed staging request");
    }
    long lease = in.getLong();
    long from = in.getLong();
    int length = in.getInt();
    boolean checked = in.get() != 0;
    return scope
        .allocateCopy(length)
        .thenCompose(
            room ->
                Futures.on(
                    scope.worker().pools()::copy,
                    () -> {
                      List<Slice> sources = leases.borrow(lease, from, length);
                      try (Slice copy = room.get(0)) {
                        if (sources == null) {
                          return Payload.of(new byte[0]);
                        }
                        copy.gather(sources);
                        scope.traffic().staged(length);
                        return Payload.of(
                            ByteBuffer.allocate(Integer.BYTES)
                                .putInt(checked ? crc(copy) : 0)
                                .array(),
                            copy.share());
                      } finally {
                        if (sources != null) {
                          sources.forEach(Slice::close);
                        }
                      }
                    }));
  }

  private static int crc(Slice slice) {
    return Checksums.crc32c(slice.bytes());
  }
}
