package io.railyard.shuffle.fetch;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.protocol.GpuBlocks;
import io.railyard.shuffle.protocol.GpuBuffer;
import io.railyard.shuffle.protocol.LocalOwner;
import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.TransportException;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;

/** Reads one owner's blocks from its GPU into ours, a batch at a time. For one thread. */
public final class GpuFetch {

  private static final int VOID_RETRIES = 3;

  private final Scope scope;
  private final LocalOwner local;
  private final int shuffleId;
  private final OwnerBlocks owner;
  private final FetchObserver observer;
  private final BitSet left = new BitSet();
  private int next;

  GpuFetch(
      Scope scope, LocalOwner local, int shuffleId, OwnerBlocks owner, FetchObserver observer) {
    this.scope = scope;
    this.local = local;
    this.shuffleId = shuffleId;
    this.owner = owner;
    this.observer = observer;
    left.set(0, owner.size());
  }

  public boolean isDone() {
    return next == owner.size();
  }

  /** The blocks that have not come this way: they overflowed, or the owner could not be read. */
  public BitSet left() {
    return left;
  }

  /** The buffers of the next few blocks, which may be none. The caller closes their memory. */
  public List<GpuBuffer> nextBatch() throws IOException {
    ByteBuffer request =
        ByteBuffer.allocate(
                Integer.BYTES
                    + GpuBlocks.ENTRY * Math.min(GpuBlocks.MAX_BLOCKS, owner.size() - next))
            .putInt(shuffleId);
    for (int block = next; request.hasRemaining(); block++) {
      request.putLong(owner.mapId(block)).putInt(owner.partition(block));
    }
    for (int attempt = 0; !owner.isLocal(); attempt++) {
      long start = System.nanoTime();
      try (Message reply = ask(request.array());
          Slice memory = scope.gpu().allocateTarget(Math.toIntExact(reply.length()))) {
        String lane = await(reply.readInto(memory));
        observer.answered(owner, System.nanoTime() - start);
        return accept(reply.header(), memory, lane);
      } catch (TransportException e) {
        if (e.reason() != TransportException.Reason.VOID || attempt == VOID_RETRIES) {
          observer.leftGpu(owner, e);
          next = owner.size();
          return List.of();
        }
      }
    }
    GpuBlocks.Reply answer = local.gpuBlocks(request.flip());
    try (Slice memory =
        scope.gpu().allocateTarget((int) answer.slices().stream().mapToLong(Slice::length).sum())) {
      memory.gather(answer.slices());
      return accept(ByteBuffer.wrap(answer.header()), memory, "self");
    } finally {
      answer.slices().forEach(Slice::close);
    }
  }

  private Message ask(byte[] request) throws IOException {
    CompletableFuture<Message> reply =
        scope.endpoint(owner.address()).request(GpuBlocks.TYPE, Payload.of(request));
    try {
      return await(reply);
    } catch (IOException | RuntimeException e) {
      Futures.when(reply, Message::close, error -> {});
      throw e;
    }
  }

  private List<GpuBuffer> accept(ByteBuffer header, Slice memory, String lane)
      throws FetchException {
    List<GpuBuffer> buffers = new ArrayList<>();
    int first = next;
    int before = left.cardinality();
    long at = 0;
    try {
      do {
        int count = header.getInt();
        left.set(Objects.checkIndex(next, owner.size()), count <= 0);
        for (; count > 0; count--) {
          int length = header.getInt();
          buffers.add(new GpuBuffer(owner.partition(next), memory.share(at, length), length));
          at += GpuBlocks.padded(length);
        }
        next++;
      } while (header.hasRemaining());
      Objects.checkIndex(at - memory.length(), 1);
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      buffers.forEach(buffer -> buffer.memory().close());
      throw new FetchException(owner, first, "the reply does not match its bytes", e);
    }
    observer.delivered(
        owner,
        lane,
        buffers.stream().mapToInt(GpuBuffer::length).sum(),
        before - left.cardinality());
    return buffers;
  }

  /** The transport ends every future by its deadline. */
  private <T> T await(CompletableFuture<T> future) throws IOException {
    long start = System.nanoTime();
    try {
      while (true) {
        try {
          return future.get(1, SECONDS);
        } catch (TimeoutException stillWaiting) {
          observer.checkCancelled();
        }
      }
    } catch (ExecutionException e) {
      throw e.getCause() instanceof IOException known ? known : new IOException(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for GPU buffers");
    } finally {
      observer.waited(System.nanoTime() - start);
    }
  }
}
