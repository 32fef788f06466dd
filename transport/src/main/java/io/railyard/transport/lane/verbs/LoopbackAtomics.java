package io.railyard.transport.lane.verbs;

import static java.util.Objects.requireNonNull;

import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Runs the owner's own atomics on a window whose atomics go through an RDMA device, by way of a
 * queue pair connected to the same port. An operation that the device lacks becomes a
 * compare-and-swap loop on the enclosing 64-bit word, so that the CPU and the device never update
 * the same word.
 */
final class LoopbackAtomics implements AutoCloseable {
  private final Port port;
  private final VerbsLane.Options options;
  private @Nullable VerbsRail rail;
  private boolean closed;

  LoopbackAtomics(Port port, VerbsLane.Options options) {
    this.port = port;
    this.options = options;
  }

  CompletableFuture<Long> apply(RemoteRegion region, long offset, int width, Atomic operation) {
    Deadline deadline = Deadline.after(options.timeout());
    return Futures.on(options.slowCalls(), this::rail)
        .thenCompose(
            loopback -> {
              CompletableFuture<Long> direct =
                  loopback.atomic(region, offset, width, operation, deadline);
              if (direct != null) {
                return direct;
              }
              CompletableFuture<Long> result = new CompletableFuture<>();
              new Loop(loopback, region, offset, width, operation, deadline, result).attempt(0);
              return result;
            });
  }

  private record Loop(
      VerbsRail rail,
      RemoteRegion region,
      long offset,
      int width,
      Atomic operation,
      Deadline deadline,
      CompletableFuture<Long> result) {

    /**
     * Tries a compare-and-swap. If {@code guess} is wrong, the word stays unchanged, and the value
     * that comes back is the next guess.
     */
    void attempt(long guess) {
      int shift = (int) (offset % Long.BYTES) * Byte.SIZE;
      long old = width == Long.BYTES ? guess : (int) (guess >>> shift);
      long next =
          width == Long.BYTES
              ? operation.applyToLong(guess)
              : (guess & ~(0xffffffffL << shift))
                  | Integer.toUnsignedLong(operation.applyToInt((int) old)) << shift;
      Futures.when(
          requireNonNull(
              rail.atomic(
                  region,
                  offset - offset % Long.BYTES,
                  Long.BYTES,
                  Atomic.compareSwap(guess, next),
                  deadline)),
          seen -> {
            if (seen == guess) {
              result.complete(old);
            } else if (deadline.passed()) {
              result.completeExceptionally(
                  new IOException("the word was contended for " + deadline));
            } else {
              attempt(seen);
            }
          },
          result::completeExceptionally);
    }
  }

  private synchronized VerbsRail rail() throws IOException {
    if (closed) {
      throw new IOException("the scope is closed");
    }
    if (rail == null || !rail.isOpen()) {
      QueuePair active = new QueuePair(port, true, options.slowCalls());
      try {
        QueuePair partner = new QueuePair(port, false, options.slowCalls());
        Futures.when(active.broken(), partner::close, error -> {});
        partner.connect(active.end(), true);
        active.connect(partner.end(), false);
      } catch (IOException e) {
        active.close(e);
        throw e;
      }
      rail = new VerbsRail(active, active.end().port(), options.timers());
    }
    return rail;
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (rail != null) {
      rail.close(new IOException("the scope is closed"));
    }
  }
}
