package io.railyard.transport.memory;

import io.railyard.Internal;

/**
 * A peer's region, as the peer described it.
 *
 * @param id unique for the life of the owner's process
 */
@Internal
public record RemoteRegion(long id, long address, long length, RemoteKey key) {
  public RemoteRegion {
    if (address < 0 || length < 0 || address + length < 0) {
      throw new IllegalArgumentException("a region of " + length + " bytes at " + address);
    }
  }

  /** Throws {@link IllegalArgumentException} unless the range lies inside the region. */
  public void checkRange(long offset, long count) {
    if (offset < 0 || count < 0 || offset > length - count) {
      throw new IllegalArgumentException(
          "%d bytes at %d lie outside a region of %d bytes".formatted(count, offset, length));
    }
  }
}
