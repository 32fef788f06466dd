package io.railyard.transport.memory;

/** The three shares of the memory cap. None ever borrows from, or waits on, another. */
public enum Budget {
  /** Bytes staged for peers to read, held for the length of a lease. */
  SERVING,
  /** Bytes read from peers, held until they are consumed. */
  RECEIVING,
  /** Bytes kept for a long time and read in place. */
  STORE
}
