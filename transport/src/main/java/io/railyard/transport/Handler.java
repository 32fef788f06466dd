package io.railyard.transport;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** Answers the requests of one type. It runs on a serving thread, and may block on the disk. */
public interface Handler {
  /**
   * The transport closes {@code request} when the answer is ready. A failure reaches the requester
   * as {@link TransportException.Reason#REJECTED}, with the failure's message.
   */
  CompletableFuture<Payload> handle(Message request) throws IOException;
}
