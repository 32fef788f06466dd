package io.railyard.shuffle.backup;

import java.io.IOException;

/**
 * Holds one object for each map output, in folders that the engine numbers. Any call may block for
 * long. Thread-safe.
 */
public interface BackupStorage {
  /** An object that is being written. For one thread. */
  interface Draft {
    void write(byte[] bytes, int length) throws IOException;

    /** Once this returns, other processes can read the whole object. */
    void complete() throws IOException;

    /** Leaves nothing behind, even after {@link #complete}. */
    void discard() throws IOException;
  }

  /** An object that was there when it was looked up. It holds nothing open. */
  interface Stored {
    long length();

    /** Fills the array with one request. */
    void read(long position, byte[] target) throws IOException;
  }

  Draft create(int folder, long mapId) throws IOException;

  Stored find(int folder, long mapId) throws IOException;
}
