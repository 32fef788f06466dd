package io.railyard.transport.lane;

import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One lane to one peer. Thread-safe, and no method blocks. */
public interface Link extends AutoCloseable {
  /**
   * Returns the rails that can read now. Missing or broken rails are opened first.
   *
   * @param bulk whether all connections are worth opening; otherwise one will do
   */
  CompletableFuture<List<Rail>> rails(boolean bulk);

  /** Whether this link can read that region. */
  boolean reaches(RemoteRegion region);

  /** Whether this link can move bytes to and from that region of ours. */
  default boolean accepts(Region local) {
    return !local.backing().type().onGpu();
  }

  /** Whether this link can perform that read. */
  default boolean carries(Copy copy) {
    return reaches(copy.remote()) && accepts(copy.local());
  }

  /**
   * Returns a separate link for reads from and into GPU memory, or null if none is needed. A lane
   * needs one if a GPU read can fail and break a connection that works for host memory. It closes
   * with this link.
   */
  default @Nullable Link gpuLink() {
    return null;
  }

  /**
   * Whether the owner takes no part in a read, so that only the generation word shows that the
   * lease still held.
   */
  default boolean oneSided() {
    return true;
  }

  default FileAccess fileAccess() {
    return FileAccess.NONE;
  }

  /** Receives what the peer's link sent in a {@code Frame.ToLane}. Runs on an event loop. */
  default void onMessage(byte[] message) throws IOException {
    throw new ProtocolException("a message for a lane that has none");
  }

  /** Releases whatever is cached for one of the peer's regions. */
  default void forget(long region) {}

  /** Fails the reads under way. */
  @Override
  default void close() {}
}
