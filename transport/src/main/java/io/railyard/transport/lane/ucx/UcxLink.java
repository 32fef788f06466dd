package io.railyard.transport.lane.ucx;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The ucx lane to one peer. It has one endpoint at a time, because UCX itself spreads an endpoint
 * over devices.
 */
final class UcxLink implements Link {
  private final Supplier<UcxRail> opener;
  private final Consumer<UcxLink> whenClosed;
  private @Nullable UcxRail rail;
  private boolean closed;

  UcxLink(Supplier<UcxRail> opener, Consumer<UcxLink> whenClosed) {
    this.opener = opener;
    this.whenClosed = whenClosed;
  }

  @Override
  public synchronized CompletableFuture<List<Rail>> rails(boolean bulk) {
    if (closed) {
      return failedFuture(new IOException("the link is closed"));
    }
    if (rail == null || !rail.isOpen()) {
      rail = opener.get();
    }
    return completedFuture(List.of(rail));
  }

  @Override
  public boolean reaches(RemoteRegion region) {
    return region.key().has(LaneId.UCX.bit());
  }

  @Override
  public boolean accepts(Region local) {
    return local.registration(LaneId.UCX.bit()) != null;
  }

  @Override
  public synchronized void forget(long region) {
    if (rail != null) {
      rail.forget(region);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (rail != null) {
      rail.close(new IOException("the link is closed"));
    }
    whenClosed.accept(this);
  }
}
