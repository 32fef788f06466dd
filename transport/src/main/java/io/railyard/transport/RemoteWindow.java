package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.session.Session;
import io.railyard.transport.transfer.LaneCandidate;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.window.WindowRequest;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.FrameCodec;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A handle on a peer's {@link Window}. It holds no resources. Thread-safe.
 *
 * <p>A put or an atomic is never repeated: after a {@link TransportException} it may or may not
 * have happened. Operations are ordered only by waiting for one before starting the next. With
 * {@code encrypt} on, the owner performs them all.
 */
public final class RemoteWindow {
  private static final Atomic NO_OPERATION = Atomic.add(0);

  /** The window as one session's peer described it. */
  private record Found(Session session, Frame.Word generation, RemoteRegion region) {}

  private final Endpoint owner;
  private final ScopeResources scope;
  private final WorkerAddress address;
  private final String name;
  private volatile @Nullable Found found;

  RemoteWindow(Endpoint owner, ScopeResources scope, WorkerAddress address, String name) {
    this.owner = owner;
    this.scope = scope;
    this.address = address;
    this.name = name;
  }

  /**
   * Fills {@code target} from the window, under a lease like any reply. Completes with the lane's
   * name.
   */
  public CompletableFuture<String> get(long offset, Slice target) {
    Slice held = target.share();
    return perform(
        held::close,
        window -> {
          window.region().checkRange(offset, held.length());
          return ask(window, WindowRequest.GET, offset, (int) held.length(), NO_OPERATION)
              .thenCompose(reply -> reply.readInto(held));
        });
  }

  /**
   * Writes all of {@code source} into the window, without the owner's help on a one-sided lane.
   *
   * @param source of the serving or store budget, or registered; leave it unchanged meanwhile
   * @return the name of the lane that carried the bytes
   */
  public CompletableFuture<String> put(long offset, Slice source) {
    if (source.type() != MemoryType.HOST || source.region().access() == Region.Access.LOCAL) {
      throw new IllegalArgumentException(
          "the source of a put must be host memory that peers may read");
    }
    Slice held = source.share();
    int length = (int) held.length();
    return perform(
        held::close,
        window -> {
          window.region().checkRange(offset, length);
          Copy copy = new Copy(window.region(), offset, held.region(), held.offset(), length);
          return direct(
              window,
              link -> link.accepts(held.region()),
              (lane, rail, deadline) ->
                  rail.write(copy, deadline).thenApply(done -> lane.toString()),
              () ->
                  ask(window, WindowRequest.PUT, offset, length, NO_OPERATION, held.share())
                      .thenApply(reply -> UTF_8.decode(header(reply)).toString()));
        });
  }

  /** Completes with the 64-bit word's previous value. */
  public CompletableFuture<Long> atomicLong(long offset, Atomic operation) {
    return atomic(offset, Long.BYTES, operation);
  }

  /** Completes with the 32-bit word's previous value. */
  public CompletableFuture<Integer> atomicInt(long offset, Atomic operation) {
    return atomic(offset, Integer.BYTES, operation).thenApply(Long::intValue);
  }

  private CompletableFuture<Long> atomic(long offset, int width, Atomic operation) {
    return perform(
        () -> {},
        window -> {
          Window.checkWord(offset, width, window.region().length());
          return direct(
              window,
              link -> true,
              (lane, rail, deadline) ->
                  rail.atomic(window.region(), offset, width, operation, deadline),
              () ->
                  ask(window, WindowRequest.ATOMIC, offset, width, operation)
                      .thenApply(reply -> header(reply).getLong()));
        });
  }

  /** Starts an operation on a rail, or returns null if that rail cannot do it. */
  private interface OnRail<T> {
    @Nullable CompletableFuture<T> start(LaneId lane, Rail rail, Deadline deadline);
  }

  /**
   * Runs the operation on the first capable rail of the best lane, or else asks the owner to run
   * it.
   */
  private <T> CompletableFuture<T> direct(
      Found window,
      Predicate<Link> usable,
      OnRail<T> operation,
      Supplier<CompletableFuture<T>> byOwner) {
    if (scope.tuning().encrypt()) {
      return byOwner.get();
    }
    Deadline deadline = Deadline.after(scope.tuning().timeout());
    return window
        .session()
        .laneSelector()
        .select(lane -> lane.link.reaches(window.region()) && usable.test(lane.link))
        .thenCompose(
            lane ->
                !lane.link.oneSided()
                    ? byOwner.get()
                    : lane.link
                        .rails(true)
                        .thenCompose(
                            rails -> {
                              for (Rail rail : rails) {
                                CompletableFuture<T> started =
                                    operation.start(lane.id, rail, deadline);
                                if (started != null) {
                                  return checked(window, lane, started, deadline);
                                }
                              }
                              return byOwner.get();
                            })
                        .whenComplete((value, error) -> reportFailure(lane, error)));
  }

  /**
   * Marks the lane as failed, so that later operations prefer another. An error that the owner
   * reported does not count against the lane.
   */
  private static void reportFailure(LaneCandidate lane, @Nullable Throwable error) {
    if (error != null && !(Futures.cause(error) instanceof TransportException)) {
      lane.failed(error);
    }
  }

  /**
   * An operation can succeed on the memory of a window that has closed. Only the generation word,
   * read afterwards, tells that the window was still open.
   */
  private <T> CompletableFuture<T> checked(
      Found window, LaneCandidate lane, CompletableFuture<T> operation, Deadline deadline) {
    Frame.Word generation = window.generation();
    return operation
        .handle((value, error) -> lane.link)
        .thenCompose(link -> link.rails(false))
        .thenCompose(
            rails -> rails.get(0).readWord(generation.region(), generation.offset(), deadline))
        .thenCompose(word -> word == generation.value() ? operation : failedFuture(closed()));
  }

  private CompletableFuture<Message> ask(
      Found window, int type, long offset, int length, Atomic operation, Slice... payload) {
    byte[] header =
        new WindowRequest(window.generation().value(), offset, length, operation).encode();
    return owner
        .send(type, Payload.of(header, payload), scope.tuning().timeout())
        .thenCompose(
            reply -> {
              if (reply.header().hasRemaining()) {
                return completedFuture(reply);
              }
              reply.close();
              return failedFuture(closed());
            });
  }

  private <T> CompletableFuture<T> perform(
      Runnable finished, Function<Found, CompletableFuture<T>> operation) {
    return owner
        .withSession(session -> find(session).thenCompose(operation))
        .exceptionallyCompose(
            error ->
                failedFuture(
                    Futures.cause(error) instanceof IOException
                        ? TransportException.of(
                            TransportException.Reason.BROKEN,
                            "cannot reach the window " + name + " of " + address,
                            error)
                        : error))
        .whenComplete((value, error) -> finished.run())
        .copy();
  }

  // Addresses and keys come from the owner over this session, never from the caller.
  private CompletableFuture<Found> find(Session session) {
    Found known = found;
    if (known != null && known.session() == session) {
      return completedFuture(known);
    }
    return owner
        .send(WindowRequest.FIND, Payload.of(name.getBytes(UTF_8)), scope.tuning().timeout())
        .thenCompose(
            reply -> {
              try {
                Frame.Rendezvous descriptor = FrameCodec.decodeDescriptor(header(reply));
                Found fresh =
                    new Found(
                        session, descriptor.generation(), descriptor.ranges().get(0).region());
                found = fresh;
                return completedFuture(fresh);
              } catch (ProtocolException e) {
                return failedFuture(e);
              }
            });
  }

  private TransportException closed() {
    found = null;
    return new TransportException(
        TransportException.Reason.VOID,
        "the window " + name + " of " + address + " is closed",
        null);
  }

  private static ByteBuffer header(Message reply) {
    reply.close();
    return reply.header();
  }
}
