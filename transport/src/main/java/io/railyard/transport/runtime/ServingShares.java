package io.railyard.transport.runtime;

/**
 * Divides a worker's serving memory among its peers. A peer may hold half as much as is left over,
 * so those that stop reading leave the others room, and nobody needs to know how many there are.
 * Thread-safe.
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

    /** A peer that holds nothing gets whatever fits. */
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
