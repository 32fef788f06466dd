package io.railyard.transport.lane.tcp;

import io.railyard.transport.Payload;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.UnframedBytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One reply that is being written to a socket. The connection is closed if the reader stops
 * receiving.
 */
final class PendingWrite {
  private final Connection connection;
  private final TcpLane.Options options;
  private final Runnable done;

  /** {@code done} runs when the answer has been written, or the connection has closed. */
  PendingWrite(Connection connection, TcpLane.Options options, Runnable done) {
    this.connection = connection;
    this.options = options;
    this.done = done;
  }

  /** Reads any files into the page cache on the calling thread, and then sends the payload. */
  void push(long requestId, Payload payload) {
    List<UnframedBytes> data = new ArrayList<>(payload.slices().size());
    try {
      for (Slice slice : payload.slices()) {
        int length = (int) slice.length();
        data.add(
            slice.region().backing() instanceof Backing.Disk disk
                ? UnframedBytes.of(
                    disk.file().loadForSending(slice.offset(), length), slice.offset(), length)
                : UnframedBytes.of(slice.bytes()));
      }
    } catch (IOException e) {
      payload.discard();
      refuse(requestId, "the owner cannot read its file: " + Futures.describe(e));
      return;
    }
    send(
        new Frame.Reply(requestId, payload.header(), new Frame.Pushed(payload.length())),
        data,
        payload::discard);
  }

  /** Tells the reader that the requested bytes are gone. */
  void refuse(long requestId, String why) {
    send(new Frame.Failure(requestId, /* voided= */ true, why), List.of(), () -> {});
  }

  private void send(Frame frame, List<UnframedBytes> data, Runnable release) {
    CompletableFuture<Boolean> sent = new CompletableFuture<>();
    connection.send(
        frame,
        data,
        () -> {
          release.run();
          sent.complete(true);
          done.run();
        });
    watch(sent);
  }

  /**
   * Closes the connection if sending stalls, so that a frozen reader cannot hold the owner's
   * buffers for much longer than a lease.
   */
  private void watch(CompletableFuture<?> sent) {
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
                watch(sent);
              } else {
                connection.close(new IOException(connection + " took no data for " + deadline));
              }
            });
  }
}
