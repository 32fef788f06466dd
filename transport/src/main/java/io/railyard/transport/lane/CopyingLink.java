package io.railyard.transport.lane;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** A link whose reads are plain blocking copies by this process. It is its own single rail. */
public abstract class CopyingLink implements Link, Rail {

  /** Copying this much takes about as long as waking another thread to do it. */
  private static final int MAX_INLINE = 256 << 10;

  private final LaneId id;
  private final Executor copiers;

  protected CopyingLink(LaneId id, Executor copiers) {
    this.id = id;
    this.copiers = copiers;
  }

  protected abstract void copy(List<Copy> copies) throws IOException;

  protected abstract long word(RemoteRegion region, long offset) throws IOException;

  /** Whether a region is already mapped, so that accessing it cannot block. */
  protected boolean isMapped(RemoteRegion region) {
    return false;
  }

  protected abstract void copyToPeer(Copy copy) throws IOException;

  protected final <T> CompletableFuture<T> later(Callable<T> work) {
    return Futures.on(copiers, work);
  }

  @Override
  public final CompletableFuture<?> write(Copy copy, Deadline deadline) {
    return later(
        () -> {
          copyToPeer(copy);
          return copy;
        });
  }

  @Override
  public final String name() {
    return "0";
  }

  @Override
  public final CompletableFuture<List<Rail>> rails(boolean bulk) {
    return completedFuture(List.of(this));
  }

  @Override
  public final boolean reaches(RemoteRegion region) {
    return region.key().has(id.bit());
  }

  @Override
  public final CompletableFuture<?> read(long lease, List<Copy> copies, Deadline deadline) {
    boolean quick =
        copies.stream().mapToLong(Copy::length).sum() <= MAX_INLINE
            && copies.stream().allMatch(copy -> isMapped(copy.remote()));
    return Futures.on(
        quick ? Runnable::run : copiers,
        () -> {
          copy(copies);
          return copies;
        });
  }

  @Override
  public final CompletableFuture<Long> readWord(
      RemoteRegion region, long offset, Deadline deadline) {
    return Futures.on(
        isMapped(region) ? Runnable::run : copiers,
        () -> {
          VarHandle.fullFence();
          return word(region, offset);
        });
  }
}
