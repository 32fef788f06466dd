package io.railyard.transport.util;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** The one checksum that Railyard uses. */
public final class Checksums {
  private Checksums() {}

  /** Returns the CRC32C of a buffer's remaining bytes, without moving its position. */
  public static int crc32c(ByteBuffer bytes) {
    CRC32C crc = new CRC32C();
    crc.update(bytes.duplicate());
    return (int) crc.getValue();
  }
}
