package io.railyard.transport.lane;

import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import java.nio.ByteBuffer;

/** One range of a peer's region, and the place in a local region where it goes. */
public record Copy(
    RemoteRegion source, long sourceOffset, Region target, long targetOffset, int length) {

  public Copy part(int from, int count) {
    return new Copy(source, sourceOffset + from, target, targetOffset + from, count);
  }

  public ByteBuffer targetBytes() {
    return target.bytes(targetOffset, length);
  }
}
