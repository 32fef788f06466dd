package io.railyard.transport;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.Internal;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.session.Session;
import io.railyard.transport.transfer.StagedRead;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Frame;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.LongPredicate;

/**
 * A request or reply that has arrived. A large payload is still with its owner, under a lease that
 * expires in seconds: read it promptly, once, or close the message. Thread-safe.
 */
public final class Message implements AutoCloseable {
  private static final String TCP = LaneId.TCP.toString();

  private final Session session;
  private final byte[] header;
  private final Frame.Body body;
  private final long length;
  private final Runnable whenClosed;
  private final LongPredicate claims;
  private final AtomicBoolean taken = new AtomicBoolean();

  /** {@code claims} answers {@link #claim}, and refuses everything if this is a reply. */
  @Internal
  public Message(
      Session session, byte[] header, Frame.Body body, Runnable whenClosed, LongPredicate claims) {
    this.session = session;
    this.header = header;
    this.body = body;
    this.length = body.length();
    this.whenClosed = whenClosed;
    this.claims = claims;
  }

  public ByteBuffer header() {
    return ByteBuffer.wrap(header).asReadOnlyBuffer();
  }

  /** The payload's length. */
  public long length() {
    return length;
  }

  /**
   * Reads the payload into the start of {@code target} and closes the message. The target may be
   * closed at any time: its memory is not reused until the read has ended.
   *
   * @return the name of the lane that carried the bytes, or a {@link TransportException}
   */
  public CompletableFuture<String> readInto(Slice target) {
    Slice held = target.share();
    try {
      if (!held.type().onGpu()) {
        checkWritable(held.bytes());
      }
      CompletableFuture<String> read =
          read(
              held.length(),
              staged -> staged.into(held),
              bytes ->
                  Futures.on(
                      held.type().onGpu() ? session.scope().worker().pools()::copy : Runnable::run,
                      () -> {
                        held.copyFrom(0, bytes);
                        return held;
                      }));
      Futures.always(read, held::close);
      return read.copy();
    } catch (RuntimeException e) {
      held.close();
      throw e;
    }
  }

  /**
   * Like {@link #readInto(Slice)}, but reads into unregistered memory, from the buffer's position
   * on, at the cost of one more copy. Leave the buffer alone until the future ends; its position
   * does not move.
   */
  public CompletableFuture<String> readInto(ByteBuffer target) {
    ByteBuffer view = target.slice();
    checkWritable(view);
    return read(
        view.remaining(), staged -> staged.into(view), bytes -> completedFuture(view.put(bytes)));
  }

  private static void checkWritable(ByteBuffer target) {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("the target is read-only");
    }
  }

  private CompletableFuture<String> read(
      long room,
      Function<StagedRead, CompletableFuture<String>> rendezvous,
      Function<ByteBuffer, CompletableFuture<?>> eager) {
    if (Math.min(room, Integer.MAX_VALUE) < length) {
      throw new IllegalArgumentException(
          "a payload of " + length + " bytes does not fit in " + Math.min(room, Integer.MAX_VALUE));
    }
    if (!taken.compareAndSet(false, true)) {
      throw new IllegalStateException("the message was already read or closed");
    }
    CompletableFuture<String> carried;
    if (body instanceof Frame.Rendezvous leased) {
      carried = rendezvous.apply(new StagedRead(session, leased));
    } else {

      session.scope().traffic().carried(LaneId.TCP, "control", length);
      carried = eager.apply(ByteBuffer.wrap(((Frame.Eager) body).bytes())).thenApply(done -> TCP);
    }
    // Return a copy, so that a caller who cancels the future does not skip the release.
    return carried.whenComplete((lane, error) -> release()).copy();
  }

  /**
   * Reserves a lease, and that many bytes of the requester's share of serving memory, for the reply
   * to this request. Both are given back with the reply.
   *
   * @return false if there is no room now, so that the requester should try later
   */
  @Internal
  public boolean claim(long bytes) {
    return claims.test(bytes);
  }

  @Internal
  public Frame.Body body() {
    return body;
  }

  @Internal
  public Session session() {
    return session;
  }

  /** Discards the payload, unless a read has begun. */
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
