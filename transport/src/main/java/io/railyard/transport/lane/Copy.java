package io.railyard.transport.lane;

import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import java.nio.ByteBuffer;

/** A range of a peer's region, and a range of the same length in a local region. */
public record Copy(
    RemoteRegion remote, long remoteOffset, Region local, long localOffset, int length) {

  public Copy part(int from, int count) {
    return new Copy(remote, remoteOffset + from, local, localOffset + from, count);
  }

  public boolean touchesGpu() {
    return remote.key().type().onGpu() || local.backing().type().onGpu();
  }

  public ByteBuffer localBytes() {
    return local.bytes(localOffset, length);
  }
}
