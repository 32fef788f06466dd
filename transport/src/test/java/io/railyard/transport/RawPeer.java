package io.railyard.transport;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.transport.util.Deadline;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.Handshake;
import io.railyard.transport.wire.Network;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** An authenticated connection on which a test writes the frames itself. */
final class RawPeer implements AutoCloseable {
  private final Network network = new Network(1, Duration.ofSeconds(30));
  private final UUID id = UUID.randomUUID();
  private final WorkerAddress target;

  /** One of its connections. */
  record Line(Connection connection, BlockingQueue<Frame> frames) {
    <F extends Frame> F take(Class<F> type) throws InterruptedException {
      return type.cast(requireNonNull(frames.poll(30, SECONDS), "no frame came"));
    }
  }

  RawPeer(WorkerAddress target) {
    this.target = target;
  }

  /** A control connection for session 0, and otherwise a data connection. */
  Line open(long session) {
    CompletableFuture<Line> line = new CompletableFuture<>();
    network.connect(
        new InetSocketAddress(target.host(), target.port()),
        Deadline.after(Duration.ofSeconds(30)),
        connection ->
            Handshake.connect(
                connection,
                new Handshake.Call("test", id, target.id(), session),
                Node.SECRET,
                false,
                () -> {
                  BlockingQueue<Frame> frames = new LinkedBlockingQueue<>();
                  connection.receiveWith(
                      frame -> {
                        if (frame instanceof Frame.Reply reply
                            && reply.body() instanceof Frame.Pushed data) {
                          connection.receiveInto(
                              List.of(ByteBuffer.allocate((int) data.length())),
                              () -> frames.add(reply));
                        } else {
                          frames.add(frame);
                        }
                      });
                  line.complete(new Line(connection, frames));
                }),
        line::completeExceptionally);
    return line.join();
  }

  @Override
  public void close() {
    network.close();
  }
}
