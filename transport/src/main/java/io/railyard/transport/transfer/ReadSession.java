package io.railyard.transport.transfer;

import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.util.AsyncSemaphore;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a read needs of the session to the peer that holds the bytes. Thread-safe. */
public interface ReadSession {
  String name();

  boolean isOpen();

  /** The reader's own scope. */
  ScopeResources scope();

  LaneSelector routes();

  /** Null unless the session is encrypted. */
  @Nullable PayloadCipher sealing();

  /** Turns at transit memory, so that a peer that stalls cannot hold it all. */
  AsyncSemaphore transit();

  /** The most that the peer can stage at once. */
  int peerSlab();

  /** Has the peer bring a part of a payload out of its GPU, and fills host memory with that. */
  CompletableFuture<String> stage(LeaseRead whole, long from, Slice target);
}
