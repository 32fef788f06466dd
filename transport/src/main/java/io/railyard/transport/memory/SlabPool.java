package io.railyard.transport.memory;

import static java.util.Objects.requireNonNull;

import io.railyard.transport.util.Futures;
import io.railyard.transport.util.RefCount;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The slabs of one budget. The limit is shared by all scopes of a worker, and each slab belongs to
 * one scope, so that no key ever gives access to another scope's bytes. Thread-safe.
 */
final class SlabPool {
  private static final Logger LOG = LoggerFactory.getLogger(SlabPool.class);

  private record Slab(Registrar scope, Region region, BuddyAllocator blocks) {}

  private record Waiter(Registrar scope, int length, CompletableFuture<Slice> result) {}

  /** Makes a slab. */
  interface Source {
    Backing allocate(int length) throws IOException;
  }

  private final Source source;
  private final int slabSize;
  private final int limit;
  private final Region.Access access;
  private final boolean keepEmpty;
  private final List<Slab> slabs = new ArrayList<>();
  private final Set<Registrar> scopes = new HashSet<>();
  private final Queue<Waiter> waiters = new ArrayDeque<>();
  private long used;
  private long dedicatedBytes;
  private boolean warned;

  SlabPool(int slabSize, int limit, Region.Access access, boolean keepEmpty) {
    this(slabSize, limit, access, keepEmpty, Backing.Host::allocate);
  }

  SlabPool(int slabSize, int limit, Region.Access access, boolean keepEmpty, Source source) {
    this.source = source;
    this.slabSize = slabSize;
    this.limit = limit;
    this.access = access;
    this.keepEmpty = keepEmpty;
  }

  synchronized void open(Registrar scope) {
    scopes.add(scope);
  }

  /** Frees the scope's slabs as they empty, and fails its waiters. */
  void close(Registrar scope) {
    synchronized (this) {
      scopes.remove(scope);
      List.copyOf(slabs).stream()
          .filter(slab -> slab.scope() == scope && slab.blocks().isEmpty())
          .forEach(this::drop);
    }
    serveWaiters();
  }

  synchronized @Nullable Slice tryAllocate(Registrar scope, int length) {
    checkLength(length);
    try {
      return waiters.isEmpty() ? take(scope, length) : null;
    } catch (IOException refused) {
      return null;
    }
  }

  CompletableFuture<Slice> allocate(Registrar scope, int length) {
    checkLength(length);
    return enqueue(scope, IntStream.of(length)).get(0);
  }

  /**
   * Allocates a length that may exceed a slab, in parts. The parts join the queue together, so that
   * two callers cannot deadlock with half of their parts each.
   */
  CompletableFuture<List<Slice>> allocateAll(Registrar scope, long length) {
    List<CompletableFuture<Slice>> parts =
        enqueue(
            scope,
            LongStream.iterate(length, left -> left > 0, left -> left - slabSize)
                .mapToInt(left -> (int) Math.min(left, slabSize)));
    CompletableFuture<List<Slice>> all =
        Futures.all(parts).thenApply(done -> parts.stream().map(CompletableFuture::join).toList());
    Futures.when(
        all,
        slices -> {},
        error -> {
          parts.forEach(part -> part.cancel(false));
          parts.forEach(part -> Futures.when(part, Slice::close, cancelled -> {}));
        });
    return all;
  }

  private List<CompletableFuture<Slice>> enqueue(Registrar scope, IntStream lengths) {
    List<Waiter> added =
        lengths.mapToObj(length -> new Waiter(scope, length, new CompletableFuture<>())).toList();
    synchronized (this) {
      waiters.addAll(added);
    }
    added.forEach(waiter -> Futures.when(waiter.result(), slice -> {}, error -> withdraw(waiter)));
    serveWaiters();
    return added.stream().map(Waiter::result).toList();
  }

  /** Allocates a dedicated region, which counts against this budget in whole pages. */
  synchronized Slice allocateDedicated(Registrar scope, int length, Region.Access rights)
      throws IOException {
    long pages = (length + (long) BuddyAllocator.MIN_BLOCK - 1) & -BuddyAllocator.MIN_BLOCK;
    if (!scopes.contains(scope) || reserved() + pages > capacity()) {
      throw new IOException(
          scopes.contains(scope)
              ? "the store budget has %d of its %d bytes free, and %d are needed"
                  .formatted(capacity() - reserved(), capacity(), pages)
              : "the scope is closed");
    }
    Slice slice = scope.allocate(length, rights, () -> releaseDedicated(pages));
    dedicatedBytes += pages;
    return slice;
  }

  private void releaseDedicated(long pages) {
    synchronized (this) {
      dedicatedBytes -= pages;
    }
    serveWaiters();
  }

  synchronized long used() {
    return used + dedicatedBytes;
  }

  synchronized long reserved() {
    return (long) slabs.size() * slabSize + dedicatedBytes;
  }

  long capacity() {
    return (long) limit * slabSize;
  }

  private void withdraw(Waiter waiter) {
    boolean waiting;
    synchronized (this) {
      waiting = waiters.remove(waiter);
    }
    if (waiting) {
      serveWaiters();
    }
  }

  private void serveWaiters() {
    while (true) {
      Waiter waiter;
      Slice slice = null;
      IOException failure = null;
      synchronized (this) {
        waiter = waiters.peek();
        if (waiter == null) {
          return;
        }
        try {
          slice = take(waiter.scope(), waiter.length());
          if (slice == null) {
            return;
          }
        } catch (IOException e) {
          failure = e;
        }
        waiters.remove();
      }
      if (slice == null) {
        waiter.result().completeExceptionally(requireNonNull(failure));
      } else if (!waiter.result().complete(slice)) {
        slice.close();
      }
    }
  }

  /**
   * Allocates now. Returns null if the caller should wait for memory to be freed, and throws if
   * waiting cannot help.
   */
  private @Nullable Slice take(Registrar scope, int length) throws IOException {
    if (!scopes.contains(scope)) {
      throw new IOException("the scope is closed");
    }
    if (limit == 0) {
      throw new IOException("this budget has no share of the memory cap");
    }
    for (Slab slab : slabs) {
      Slice slice = slab.scope() == scope ? allocateFrom(slab, length) : null;
      if (slice != null) {
        return slice;
      }
    }
    if (reserved() + slabSize > capacity()) {
      slabs.stream().filter(slab -> slab.blocks().isEmpty()).findAny().ifPresent(this::drop);
    }
    Slab added = reserved() + slabSize <= capacity() ? grow(scope) : null;
    return added == null ? null : allocateFrom(added, length);
  }

  private @Nullable Slab grow(Registrar scope) throws IOException {
    try {
      Region region = scope.register(source.allocate(slabSize), access);
      Slab slab = new Slab(scope, region, new BuddyAllocator(slabSize));
      slabs.add(slab);
      return slab;
    } catch (IOException e) {
      if (!warned) {
        warned = true;
        LOG.warn("A slab was refused, so Railyard works with less memory: {}", e.getMessage());
      }
      if (used == 0) {
        throw e;
      }
      return null;
    }
  }

  private @Nullable Slice allocateFrom(Slab slab, int length) {
    int offset = slab.blocks().allocate(length);
    if (offset < 0) {
      return null;
    }
    used += BuddyAllocator.blockSize(length);
    return new Slice(slab.region(), offset, length, new RefCount(() -> free(slab, offset, length)));
  }

  private void free(Slab slab, int offset, int length) {
    synchronized (this) {
      slab.blocks().free(offset, length);
      used -= BuddyAllocator.blockSize(length);
      if (slab.blocks().isEmpty() && !(keepEmpty && scopes.contains(slab.scope()))) {
        drop(slab);
      }
    }
    serveWaiters();
  }

  private void drop(Slab slab) {
    slabs.remove(slab);
    slab.scope().free(slab.region());
  }

  private void checkLength(int length) {
    if (length < 0 || length > slabSize) {
      throw new IllegalArgumentException(
          "cannot allocate " + length + " bytes: a slab holds " + slabSize);
    }
  }
}
