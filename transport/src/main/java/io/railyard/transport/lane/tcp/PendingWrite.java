package io.railyard.transport.lane.tcp;

import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.UnframedBytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Slices on their way into a socket. A reader that takes none of them loses its connection. */
final class PendingWrite implements StreamLink.Loaded {
  private final List<Slice> slices;
  private final List<UnframedBytes> data;
  private final TcpLane.Options options;

  /** Reads any files into the page cache. */
  PendingWrite(List<Slice> slices, TcpLane.Options options) throws IOException {
    this.slices = slices;
    this.options = options;
    data = new ArrayList<>(slices.size());
    for (Slice slice : slices) {
      int length = (int) slice.length();
      data.add(
          slice.region().backing() instanceof Backing.Disk disk
              ? UnframedBytes.of(
                  disk.file().loadForSending(slice.offset(), length), slice.offset(), length)
              : UnframedBytes.of(slice.bytes()));
    }
  }

  /** A frame with no bytes after it. */
  PendingWrite(TcpLane.Options options) {
    this.slices = List.of();
    this.data = List.of();
    this.options = options;
  }

  @Override
  public void send(Connection connection, Frame frame, Runnable done) {
    CompletableFuture<Boolean> sent = new CompletableFuture<>();
    connection.send(
        frame,
        data,
        () -> {
          slices.forEach(Slice::close);
          sent.complete(true);
          done.run();
        });
    watch(connection, sent);
  }

  /** A frozen reader must not keep the owner's buffers for much longer than a lease. */
  private void watch(Connection connection, CompletableFuture<?> sent) {
    if (sent.isDone()) {
      return;
    }
    long since = System.nanoTime();
    Deadline deadline = Deadline.after(options.stall());
    options
        .network()
        .at(
            deadline,
            sent,
            () -> {
              if (connection.sentSince(since)) {
                watch(connection, sent);
              } else {
                connection.close(new IOException(connection + " took no data for " + deadline));
              }
            });
  }
}
