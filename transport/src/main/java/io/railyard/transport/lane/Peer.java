package io.railyard.transport.lane;

import io.railyard.transport.memory.Slice;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.ProtocolException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a link may ask of the session that it belongs to. Thread-safe. */
public interface Peer {
  /** For messages. */
  String name();

  /** Whether this side opened the session, and so can open more connections. */
  boolean isDialler();

  /** The word that a trial read must return. */
  Frame.Word nonce();

  /** Sends on the control connection. */
  void send(Frame frame);

  /** Opens one more data connection. It reaches the {@link StreamLink} before the future ends. */
  CompletableFuture<?> dialData();

  /**
   * Holds bytes that were leased to this peer, for sending.
   *
   * @return null if the lease has ended
   * @throws ProtocolException if an extent lies outside the lease
   */
  @Nullable List<Slice> borrow(long lease, List<Frame.Extent> extents) throws ProtocolException;
}
