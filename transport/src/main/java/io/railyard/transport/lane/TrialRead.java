package io.railyard.transport.lane;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.util.Deadline;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** The read that a rail must pass before it is trusted. */
public final class TrialRead {
  private TrialRead() {}

  public static CompletableFuture<Long> through(Rail rail, Frame.Word nonce, Deadline deadline) {
    return of(rail.readWord(nonce.region(), nonce.offset(), deadline), nonce);
  }

  /** Fails unless the read returns the nonce's value. */
  public static CompletableFuture<Long> of(CompletableFuture<Long> read, Frame.Word nonce) {
    return read.thenCompose(
        value ->
            value == nonce.value()
                ? completedFuture(value)
                : failedFuture(new IOException("it did not return the peer's nonce")));
  }
}
