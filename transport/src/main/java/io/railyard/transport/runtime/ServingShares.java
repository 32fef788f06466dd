package io.railyard.transport.runtime;

/**
 * Divides a worker's serving memory among its peers. A peer's total may not grow beyond half of the
 * memory that is still free. Peers that stop reading therefore leave room for the others, however
 * many peers there are. Thread-safe.
 */
public final class ServingShares {
  private long free;

  ServingShares(long capacity) {
    free = capacity;
  }

  public Share newShare() {
    return new Share();
  }

  /** What one peer holds. */
  public final class Share {
    private long held;

    private Share() {}

    /**
     * Reserves bytes, or returns false if they exceed the peer's share. A peer that holds nothing
     * may take all of the free memory.
     */
    public boolean take(long bytes) {
      synchronized (ServingShares.this) {
        if (bytes > 0 && held + bytes > (held == 0 ? free : free / 2)) {
          return false;
        }
        held += bytes;
        free -= bytes;
        return true;
      }
    }

    public void giveBack(long bytes) {
      synchronized (ServingShares.this) {
        held -= bytes;
        free += bytes;
      }
    }
  }
}
