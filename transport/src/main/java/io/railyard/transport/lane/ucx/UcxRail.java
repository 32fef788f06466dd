package io.railyard.transport.lane.ucx;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.SharedCache;
import io.railyard.transport.wire.Network;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.UcxCallback;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpRemoteKey;
import org.openucx.jucx.ucp.UcpRequest;
import org.openucx.jucx.ucp.UcpRequestParams;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A UCX endpoint, opened at its first use. Any thread may call; the work runs on the {@link
 * UcxLoop} thread.
 */
final class UcxRail implements Rail {
  /** Posts one operation to UCX. */
  private interface Post {
    void run(UcpEndpoint endpoint, UcpRemoteKey key, UcxCallback done);
  }

  private record Step(RemoteRegion region, Post post) {}

  private static final Logger LOG = LoggerFactory.getLogger(UcxRail.class);

  private final UcxLoop loop;
  private final Network timers;
  private final byte[] address;
  private final AtomicInteger keyCount;
  private final SharedCache<Long, UcpRemoteKey> keys;
  private final Queue<ByteBuffer> spareWords = new ConcurrentLinkedQueue<>();
  private volatile @Nullable IOException closed;
  private @Nullable UcpEndpoint endpoint;
  private int inFlight;

  UcxRail(UcxLoop loop, Network timers, byte[] address, int capacity, AtomicInteger keyCount) {
    this.loop = loop;
    this.timers = timers;
    this.address = address;
    this.keyCount = keyCount;
    keys =
        new SharedCache<>(
            capacity,
            key -> {
              key.close();
              keyCount.decrementAndGet();
            });
  }

  @Override
  public String name() {
    return "0";
  }

  @Override
  public boolean isOpen() {
    return closed == null;
  }

  @Override
  public CompletableFuture<?> read(long lease, List<Copy> copies, Deadline deadline) {
    return perform(
        copies.stream()
            .map(
                copy ->
                    new Step(
                        copy.remote(),
                        (to, key, done) ->
                            to.getNonBlocking(
                                remote(copy), key, local(copy), copy.length(), done, memory(copy))))
            .toList(),
        deadline);
  }

  @Override
  public CompletableFuture<Long> readWord(RemoteRegion region, long offset, Deadline deadline) {
    ByteBuffer word =
        Objects.requireNonNullElseGet(
            spareWords.poll(), () -> ByteBuffer.allocateDirect(Long.BYTES));
    Post get = (to, key, done) -> to.getNonBlocking(region.address() + offset, key, word, done);
    return perform(List.of(new Step(region, get)), deadline)
        .thenApply(done -> word.order(ByteOrder.nativeOrder()).getLong(0))
        .whenComplete((value, error) -> spareWords.add(word));
  }

  /**
   * A put completes once its source can be reused, so a flush follows to confirm that the bytes
   * have arrived.
   */
  @Override
  public CompletableFuture<?> write(Copy copy, Deadline deadline) {
    return perform(
        List.of(
            new Step(
                copy.remote(),
                (to, key, done) ->
                    to.putNonBlocking(
                        local(copy), copy.length(), remote(copy), key, done, memory(copy))),
            new Step(copy.remote(), (to, key, done) -> to.flushNonBlocking(done))),
        deadline);
  }

  private static long remote(Copy copy) {
    return copy.remote().address() + copy.remoteOffset();
  }

  private static long local(Copy copy) {
    return copy.local().address() + copy.localOffset();
  }

  private static UcpRequestParams memory(Copy copy) {
    UcxLane.Mapped mapped =
        (UcxLane.Mapped) requireNonNull(copy.local().registration(LaneId.UCX.bit()));
    return new UcpRequestParams().setMemoryHandle(mapped.memory());
  }

  private CompletableFuture<?> perform(List<Step> steps, Deadline deadline) {
    CompletableFuture<Boolean> result = new CompletableFuture<>();
    Runnable start =
        () ->
            Futures.when(
                Futures.all(steps.stream().map(this::post).toList()),
                done -> result.complete(true),
                result::completeExceptionally);
    if (!loop.execute(start)) {
      return failedFuture(new IOException("the scope is closed"));
    }
    // Closing is the only way to be sure that late bytes never reach the targets.
    timers.at(
        deadline, result, () -> close(new IOException("UCX gave no answer within " + deadline)));
    return result;
  }

  private CompletableFuture<Boolean> post(Step step) {
    CompletableFuture<Boolean> ended = new CompletableFuture<>();
    try {
      UcpEndpoint to = endpoint();
      SharedCache.Use<UcpRemoteKey> key =
          keys.acquire(step.region().id(), () -> unpack(to, step.region()));
      inFlight++;
      loop.begin();
      CompletableFuture<Boolean> settled =
          ended.whenComplete(
              (done, error) -> {
                key.close();
                inFlight--;
                loop.finish();
              });
      try {
        step.post().run(to, key.value(), callback(ended));
      } catch (UcxException e) {
        ended.completeExceptionally(failed(e.getMessage()));
      }
      return settled;
    } catch (IOException e) {
      return failedFuture(e);
    } catch (UcxException e) {
      return failedFuture(failed(e.getMessage()));
    }
  }

  /** UCX may not be called from its own callbacks, so each callback queues a task on the loop. */
  private UcxCallback callback(CompletableFuture<Boolean> ended) {
    return new UcxCallback() {
      @Override
      public void onSuccess(UcpRequest request) {
        loop.execute(() -> ended.complete(true));
      }

      @Override
      public void onError(int status, String message) {
        IOException cause = failed(message);
        loop.execute(() -> ended.completeExceptionally(cause));
      }
    };
  }

  private IOException failed(@Nullable String message) {
    close(new IOException("UCX failed: " + message));
    return requireNonNull(closed);
  }

  private UcpEndpoint endpoint() throws IOException {
    if (closed != null) {
      throw closed;
    }
    if (endpoint == null) {
      endpoint =
          loop.worker()
              .newEndpoint(
                  new UcpEndpointParams()
                      .setUcpAddress(direct(ByteBuffer.wrap(address)))
                      .setPeerErrorHandlingMode()
                      .setErrorHandler(
                          (broken, status, message) ->
                              close(new IOException("UCX failed: " + message))));
    }
    return endpoint;
  }

  private UcpRemoteKey unpack(UcpEndpoint to, RemoteRegion region) {
    ByteBuffer packed = direct(region.key().key(LaneId.UCX.bit()));
    try {
      UcpRemoteKey key = to.unpackRemoteKey(packed);
      keyCount.incrementAndGet();
      return key;
    } finally {
      // JUCX passes only the buffer's address to UCX, so keep the buffer alive until now.
      Reference.reachabilityFence(packed);
    }
  }

  private static ByteBuffer direct(ByteBuffer bytes) {
    return ByteBuffer.allocateDirect(bytes.remaining()).put(bytes).flip();
  }

  void forget(long region) {
    loop.execute(() -> keys.invalidate(region));
  }

  /** Closes the endpoint, which fails the operations in flight. */
  synchronized void close(IOException cause) {
    if (closed == null) {
      closed = cause;
      loop.execute(this::release);
    }
  }

  private void release() {
    keys.close();
    if (endpoint == null) {
      return;
    }
    // Force the close only if operations are in flight. UCX pairs this endpoint with the peer's
    // endpoint to us, and a forced close breaks both.
    try {
      if (inFlight == 0) {
        endpoint.closeNonBlockingFlush();
      } else {
        endpoint.closeNonBlockingForce();
      }
    } catch (UcxException e) {
      // The endpoint is closed despite the error.
      LOG.debug("A UCX endpoint had already failed", e);
    }
  }
}
