package io.railyard.shuffle.backup;

import java.io.IOException;

/**
 * Holds one object for each map output, in folders that the engine numbers. Any call may block for
 * a long time. Thread-safe.
 */
public interface BackupStorage {
  /** An object that is being written. For one thread. */
  interface Draft {
    void write(byte[] bytes, int length) throws IOException;

    /** Once this returns, other processes can read the whole object. */
    void complete() throws IOException;

    /** Deletes whatever was written, even after {@link #complete}. */
    void discard() throws IOException;
  }

  /** An object that existed when it was looked up. It holds no open file or connection. */
  interface Stored {
    long length();

    /** Fills the array with one request. */
    void read(long position, byte[] target) throws IOException;
  }

  Draft create(int folder, long mapId) throws IOException;

  Stored find(int folder, long mapId) throws IOException;
}
