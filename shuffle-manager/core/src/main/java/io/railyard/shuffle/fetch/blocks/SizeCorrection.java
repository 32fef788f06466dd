package io.railyard.shuffle.fetch.blocks;

/**
 * How the lengths of the blocks received so far compare with the engine's estimates of them. An
 * estimate can be far too low, and is too high on purpose for blocks that the encoding has shrunk.
 * Only the reader's lane source uses it, under its lock.
 */
public final class SizeCorrection {
  private long estimated;
  private long received;

  void add(long estimate, long length) {
    estimated += estimate;
    received += length;
  }

  boolean isEmpty() {
    return estimated == 0;
  }

  /** The bytes to expect for that estimate. It is 0 only for an estimate of 0. */
  long apply(long estimate) {
    return isEmpty() ? estimate : (long) Math.ceil((double) estimate * received / estimated);
  }
}
