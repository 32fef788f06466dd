package io.railyard.transport;

import io.railyard.Internal;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.Slice;
import java.util.List;

/**
 * What a request or reply carries: a small header, which always travels on the control connection,
 * and any number of bytes in slices, which a lane carries.
 *
 * <p>A payload takes ownership of its slices, and the transport closes them when no peer can read
 * them any more. Do not change their bytes until then.
 */
public final class Payload {
  public static final int MAX_HEADER = 256 << 10;
  public static final int MAX_SLICES = 4096;

  private final byte[] header;
  private final List<Slice> slices;
  private final long length;

  /** Closes the slices and throws {@link IllegalArgumentException} if a limit is exceeded. */
  public Payload(byte[] header, List<Slice> slices) {
    this.header = header;
    this.slices = List.copyOf(slices);
    this.length = slices.stream().mapToLong(Slice::length).sum();
    require(header.length <= MAX_HEADER, "a header holds at most " + MAX_HEADER + " bytes");
    require(slices.size() <= MAX_SLICES, "a payload holds at most " + MAX_SLICES + " slices");
    for (Slice slice : slices) {
      require(slice.length() <= Integer.MAX_VALUE, "a slice that is sent must be under 2 GiB");
      require(
          slice.region().access() != Region.Access.LOCAL,
          "peers may not read memory of the receiving budget");
    }
  }

  public static Payload of(byte[] header, Slice... slices) {
    return new Payload(header, List.of(slices));
  }

  @Internal
  public byte[] header() {
    return header;
  }

  @Internal
  public List<Slice> slices() {
    return slices;
  }

  @Internal
  public long length() {
    return length;
  }

  /** Closes the slices of a payload that will not be sent, or that no peer can read any more. */
  @Internal
  public void discard() {
    slices.forEach(Slice::close);
  }

  private void require(boolean condition, String rule) {
    if (!condition) {
      discard();
      throw new IllegalArgumentException(rule);
    }
  }
}
