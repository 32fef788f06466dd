package io.railyard.transport.lane.tcp;

import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.Rail;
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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** One data connection. Its state belongs to the connection's event loop. */
final class TcpRail implements Rail {
  private static final int MAX_SENDS = 4096;

  private record Pending(List<Copy> copies, CompletableFuture<Boolean> result) {}

  private final String name;
  private final Connection connection;
  private final Peer peer;
  private final TcpLane.Options options;
  private final Map<Long, Pending> reads = new HashMap<>();
  private long lastId;
  private final AtomicInteger sends = new AtomicInteger();

  TcpRail(String name, Connection connection, Peer peer, TcpLane.Options options) {
    this.name = name;
    this.connection = connection;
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
    CompletableFuture<Boolean> result = new CompletableFuture<>();
    List<Frame.Extent> extents =
        copies.stream()
            .map(copy -> new Frame.Extent(copy.remote().id(), copy.remoteOffset(), copy.length()))
            .toList();
    Runnable ask =
        () -> {
          if (connection.isOpen()) {
            reads.put(++lastId, new Pending(copies, result));
            connection.send(new Frame.Read(lastId, lease, extents));
          } else {
            result.completeExceptionally(new IOException("the data connection is closed"));
          }
        };
    if (!connection.onEventLoop(ask)) {
      return failedFuture(new IOException("the worker is closed"));
    }
    // Closing is the only way to be sure that late bytes never reach the targets.
    options
        .network()
        .at(deadline, result, () -> close(new IOException("no data within " + deadline)));
    return result;
  }

  @Override
  public CompletableFuture<Long> readWord(RemoteRegion region, long offset, Deadline deadline) {
    throw new UnsupportedOperationException("the owner checks the lease itself");
  }

  @Override
  public CompletableFuture<?> write(Copy copy, Deadline deadline) {
    throw new UnsupportedOperationException("the owner reads the bytes itself");
  }

  void onFrame(Frame frame) throws IOException {
    if (frame instanceof Frame.Read read) {
      serve(read);
    } else if (frame instanceof Frame.Data data) {
      Pending pending = pending(data.id());
      long asked = pending.copies().stream().mapToLong(Copy::length).sum();
      if (data.length() != asked) {
        throw new ProtocolException(data.length() + " bytes answer a read of " + asked);
      }
      connection.receiveInto(
          targets(pending.copies()),
          () -> {
            reads.remove(data.id());
            pending.result().complete(true);
          });
    } else if (frame instanceof Frame.Failure failure) {
      Pending pending = pending(failure.id());
      reads.remove(failure.id());
      pending.result().completeExceptionally(new VoidReadException(failure.reason(), null));
    } else {
      throw ProtocolException.unexpected(frame);
    }
  }

  /** Ranges that lie side by side here become one, which the socket can fill at once. */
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

  void failAll(Throwable cause) {
    List<Pending> failed = List.copyOf(reads.values());
    reads.clear();
    failed.forEach(pending -> pending.result().completeExceptionally(cause));
  }

  private Pending pending(long id) throws ProtocolException {
    Pending pending = reads.get(id);
    if (pending == null) {
      throw new ProtocolException("an answer to a read that was never made");
    }
    return pending;
  }

  private void serve(Frame.Read read) throws ProtocolException {
    if (sends.get() == MAX_SENDS) {
      throw new ProtocolException("more than " + MAX_SENDS + " reads are unanswered");
    }
    List<Slice> borrowed = peer.borrow(read.lease(), read.extents());
    sends.incrementAndGet();
    if (borrowed == null) {
      refuse(read, "the lease has ended");
      return;
    }
    boolean inMemory = borrowed.stream().allMatch(slice -> slice.type() == MemoryType.HOST);
    Frame data = new Frame.Data(read.id(), borrowed.stream().mapToLong(Slice::length).sum());
    Futures.when(
        Futures.on(
            inMemory ? Runnable::run : options.loaders(),
            () -> new PendingWrite(borrowed, options)),
        loaded -> loaded.send(connection, data, sends::decrementAndGet),
        error -> {
          borrowed.forEach(Slice::close);
          refuse(read, "the owner cannot read its file: " + Futures.describe(error));
        });
  }

  private void refuse(Frame.Read read, String why) {
    new PendingWrite(options)
        .send(connection, new Frame.Failure(read.id(), why), sends::decrementAndGet);
  }
}
