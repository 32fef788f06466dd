package io.railyard.transport.lane;

import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** A link that carries bytes over further TCP connections of its session. */
public interface StreamLink extends Link {
  /** Sends requests on one connection. */
  interface Requests {
    /**
     * The peer pushes the reply's bytes into the targets. {@link Rail} says when the future
     * completes.
     */
    CompletableFuture<Message> requestInto(
        int type, byte[] header, List<ByteBuffer> targets, Deadline deadline);
  }

  /** The session's part in a data connection. It receives the frames that are not lease reads. */
  record SessionEnd(Requests requests, Connection.Receiver receiver) {}

  /**
   * Takes over an authenticated data connection, on its event loop.
   *
   * @param session is given the name that the link has chosen for the connection
   */
  void attach(Connection connection, Function<String, SessionEnd> session) throws ProtocolException;

  int connections();

  /**
   * Answers a request by pushing a payload's bytes, or with a failure if they cannot be read. It
   * may wait for a disk. {@code done} runs once the payload has been closed, sent or not.
   */
  void push(Connection connection, long requestId, Payload payload, Runnable done);
}
