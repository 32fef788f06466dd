package io.railyard.transport.session;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.transfer.StagedRead;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.LongPredicate;

/** A request or reply that has arrived, whose payload is read once or given up. Thread-safe. */
public final class Arrival implements AutoCloseable {
  private final Session session;
  private final byte[] header;
  private final Frame.Body body;
  private final Runnable whenClosed;
  private final LongPredicate claims;
  private final long length;
  private final AtomicBoolean taken = new AtomicBoolean();

  /** A reply. */
  Arrival(Session session, byte[] header, Frame.Body body, Runnable whenClosed) {
    this(session, header, body, whenClosed, bytes -> false);
  }

  Arrival(
      Session session, byte[] header, Frame.Body body, Runnable whenClosed, LongPredicate claims) {
    this.claims = claims;
    this.session = session;
    this.header = header;
    this.body = body;
    this.whenClosed = whenClosed;
    this.length =
        body instanceof Frame.Rendezvous leased
            ? leased.length()
            : ((Frame.Eager) body).bytes().length;
  }

  public ByteBuffer header() {
    return ByteBuffer.wrap(header).asReadOnlyBuffer();
  }

  /** See {@code Message.claim}. */
  public boolean claim(long bytes) {
    return claims.test(bytes);
  }

  boolean isEager() {
    return body instanceof Frame.Eager;
  }

  public Session session() {
    return session;
  }

  /** The payload's length. */
  public long length() {
    return length;
  }

  /** Ends with the lane that carried the bytes. The target is held until then. */
  public CompletableFuture<LaneId> readInto(Slice target) {
    Slice held = target.share();
    try {
      if (!held.type().onGpu()) {
        checkWritable(held.bytes());
      }
      CompletableFuture<LaneId> read =
          read(
              held.length(),
              relay -> relay.into(held),
              bytes ->
                  Futures.on(
                      held.type().onGpu() ? session.scope().worker().pools()::copy : Runnable::run,
                      () -> {
                        held.copyFrom(0, bytes);
                        return held;
                      }));
      Futures.always(read, held::close);
      return read;
    } catch (RuntimeException e) {
      held.close();
      throw e;
    }
  }

  /** The same for unregistered memory, from the buffer's position on. */
  public CompletableFuture<LaneId> readInto(ByteBuffer target) {
    ByteBuffer view = target.slice();
    checkWritable(view);
    return read(
        view.remaining(), relay -> relay.into(view), bytes -> completedFuture(view.put(bytes)));
  }

  private static void checkWritable(ByteBuffer target) {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("the target is read-only");
    }
  }

  private CompletableFuture<LaneId> read(
      long room,
      Function<StagedRead, CompletableFuture<LaneId>> rendezvous,
      Function<ByteBuffer, CompletableFuture<?>> eager) {
    if (Math.min(room, Integer.MAX_VALUE) < length) {
      throw new IllegalArgumentException(
          "a payload of " + length + " bytes does not fit in " + Math.min(room, Integer.MAX_VALUE));
    }
    if (!taken.compareAndSet(false, true)) {
      throw new IllegalStateException("the message was already read or closed");
    }
    CompletableFuture<LaneId> carried;
    if (body instanceof Frame.Rendezvous leased) {
      carried = rendezvous.apply(new StagedRead(session, leased));
    } else {

      session.scope().traffic().carried(LaneId.TCP, "control", length);
      carried =
          eager.apply(ByteBuffer.wrap(((Frame.Eager) body).bytes())).thenApply(done -> LaneId.TCP);
    }
    return carried.whenComplete((lane, error) -> release());
  }

  /** Gives the payload up, unless a read has begun. */
  @Override
  public void close() {
    if (taken.compareAndSet(false, true)) {
      release();
    }
  }

  private void release() {
    if (body instanceof Frame.Rendezvous leased) {
      session.send(new Frame.Release(leased.generation().value()));
    }
    whenClosed.run();
  }
}
