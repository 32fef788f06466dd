package io.railyard.transport.lane.tcp;

import io.railyard.transport.Payload;
import io.railyard.transport.TransportException;
import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.lane.VoidReadException;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Reads leased bytes over one data connection, and answers the peer's reads on it. Thread-safe.
 *
 * <pre>
 * request   lease:8 (region:8 offset:8 length:4)...     in the lease's own order
 * </pre>
 */
final class TcpRail implements Rail {
  private static final int MAX_UNANSWERED = 4096;
  private static final int EXTENT_BYTES = 20;

  private final String name;
  private final Connection connection;
  private final StreamLink.SessionEnd session;
  private final Peer peer;
  private final TcpLane.Options options;
  private final AtomicInteger unanswered = new AtomicInteger();

  TcpRail(
      String name,
      Connection connection,
      StreamLink.SessionEnd session,
      Peer peer,
      TcpLane.Options options) {
    this.name = name;
    this.connection = connection;
    this.session = session;
    this.peer = peer;
    this.options = options;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public boolean isOpen() {
    return connection.isOpen();
  }

  void close(Throwable cause) {
    connection.close(cause);
  }

  @Override
  public CompletableFuture<?> read(long lease, List<Copy> copies, Deadline deadline) {
    ByteBuffer header =
        ByteBuffer.allocate(Long.BYTES + EXTENT_BYTES * copies.size()).putLong(lease);
    copies.forEach(
        copy ->
            header.putLong(copy.remote().id()).putLong(copy.remoteOffset()).putInt(copy.length()));
    long asked = copies.stream().mapToLong(Copy::length).sum();
    return session
        .requests()
        .requestInto(Frame.Request.READ_LEASE, header.array(), targets(copies), deadline)
        .handle(
            (reply, error) -> {
              if (error != null) {
                throw new CompletionException(railFailure(Futures.cause(error)));
              }
              reply.close();
              if (!(reply.body() instanceof Frame.Pushed) || reply.length() != asked) {
                IOException wrong =
                    new ProtocolException(reply.length() + " bytes answer a read of " + asked);
                close(wrong);
                throw new CompletionException(wrong);
              }
              return true;
            });
  }

  /**
   * Unwraps a request's failure to its cause, because {@code LeaseRead} decides what the cause
   * means.
   */
  private static Throwable railFailure(Throwable error) {
    return TransportException.hasReason(error, TransportException.Reason.VOID)
        ? new VoidReadException(Futures.describe(error), null)
        : Objects.requireNonNullElse(error.getCause(), error);
  }

  @Override
  public CompletableFuture<Long> readWord(RemoteRegion region, long offset, Deadline deadline) {
    throw new UnsupportedOperationException("the owner checks the lease itself");
  }

  @Override
  public CompletableFuture<?> write(Copy copy, Deadline deadline) {
    throw new UnsupportedOperationException("the owner reads the bytes itself");
  }

  /** Event loop only. */
  void onFrame(Frame frame) throws IOException {
    if (frame instanceof Frame.Request request && request.type() == Frame.Request.READ_LEASE) {
      serve(request);
    } else {
      session.receiver().onFrame(frame);
    }
  }

  /** Merges ranges that are adjacent in local memory, so that one socket read can fill them. */
  private static List<ByteBuffer> targets(List<Copy> copies) {
    List<ByteBuffer> targets = new ArrayList<>();
    for (int i = 0; i < copies.size(); ) {
      Copy first = copies.get(i);
      int length = 0;
      while (i < copies.size()
          && copies.get(i).local() == first.local()
          && copies.get(i).localOffset() == first.localOffset() + length) {
        length += copies.get(i++).length();
      }
      targets.add(first.local().bytes(first.localOffset(), length));
    }
    return targets;
  }

  private void serve(Frame.Request read) throws ProtocolException {
    if (unanswered.incrementAndGet() > MAX_UNANSWERED) {
      throw new ProtocolException("more than " + MAX_UNANSWERED + " reads are unanswered");
    }
    ByteBuffer in = ByteBuffer.wrap(read.header());
    if (in.remaining() % EXTENT_BYTES != Long.BYTES) {
      throw new ProtocolException("malformed read of a lease");
    }
    long lease = in.getLong();
    List<Frame.Extent> extents = new ArrayList<>();
    while (in.hasRemaining()) {
      extents.add(new Frame.Extent(in.getLong(), in.getLong(), in.getInt()));
    }
    List<Slice> borrowed = peer.borrow(lease, extents);
    PendingWrite write = new PendingWrite(connection, options, unanswered::decrementAndGet);
    if (borrowed == null) {
      write.refuse(read.id(), "the lease has ended");
      return;
    }
    Payload payload = new Payload(new byte[0], borrowed);
    boolean inMemory = borrowed.stream().allMatch(slice -> slice.type() == MemoryType.HOST);
    Futures.when(
        CompletableFuture.completedFuture(payload)
            .thenAcceptAsync(
                bytes -> write.push(read.id(), bytes),
                inMemory ? Runnable::run : options.loaders()),
        sent -> {},
        error -> {
          payload.discard();
          write.refuse(read.id(), "the owner cannot send the bytes: " + Futures.describe(error));
        });
  }
}
