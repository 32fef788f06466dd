package io.railyard.transport.lane;

import io.railyard.transport.memory.Slice;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.ProtocolException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a link may ask of the session that it belongs to. Thread-safe. */
public interface Peer {
  /** The peer's name, for log and error messages. */
  String name();

  /** Whether this side opened the session, and so can open more connections. */
  boolean isConnectingSide();

  /** The word that a trial read must return. */
  Frame.Word nonce();

  /** Sends on the control connection. */
  void send(Frame frame);

  /**
   * Opens one more data connection, and attaches it to the {@link StreamLink} before the future
   * completes.
   */
  CompletableFuture<?> connectData();

  /**
   * Returns slices of bytes that are leased to this peer, which the caller sends and closes.
   *
   * @return null if the lease has ended
   * @throws ProtocolException if an extent lies outside the lease
   */
  @Nullable List<Slice> borrow(long lease, List<Frame.Extent> extents) throws ProtocolException;
}
