package io.railyard.rig.yarn;

import java.util.zip.CRC32;

/** The count and the checksum of some records, which do not depend on their order. */
public record Digest(long records, long sum) {
  public static final Digest EMPTY = new Digest(0, 0);

  static Digest of(long key, byte[] value, int length) {
    CRC32 crc = new CRC32();
    crc.update(value, 0, length);
    return new Digest(1, (2 * key + 1) * crc.getValue());
  }

  public Digest plus(Digest other) {
    return new Digest(records + other.records, sum + other.sum);
  }
}
