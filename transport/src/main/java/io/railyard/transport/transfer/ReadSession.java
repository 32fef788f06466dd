package io.railyard.transport.transfer;

import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.AsyncSemaphore;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a read needs from the session with the owner of the bytes. Thread-safe. */
public interface ReadSession {
  String name();

  boolean isOpen();

  /** The reader's own scope. */
  ScopeResources scope();

  LaneSelector laneSelector();

  /** Null unless the session is encrypted. */
  @Nullable PayloadCipher cipher();

  /** Limits this session's use of transit memory, so that a peer that stalls cannot hold it all. */
  AsyncSemaphore transit();

  /** The most that the peer can stage at once. */
  int peerSlab();

  /**
   * Asks the peer to copy part of a payload out of its GPU, and reads that part into host memory.
   */
  CompletableFuture<String> stage(LeaseRead whole, long from, Slice target);
}
