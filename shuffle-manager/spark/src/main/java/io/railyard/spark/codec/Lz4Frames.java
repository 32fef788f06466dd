package io.railyard.spark.codec;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import net.jpountz.xxhash.XXHash32;
import net.jpountz.xxhash.XXHashFactory;

/**
 * The framing of lz4-java's block streams, which Spark's LZ4 codec uses. Numbers are little-endian,
 * and a frame of no bytes ends a stream.
 *
 * <pre>
 * "LZ4Block" method|level:1 payload length:4 original length:4 hash:4 payload
 * </pre>
 *
 * A frame's original length is at most 2^(level + 10).
 */
final class Lz4Frames {
  static final int HEADER = 21;
  static final int RAW = 0x10;
  static final int COMPRESSED = 0x20;
  static final int LEVEL_BASE = 10;
  static final long MAGIC =
      ByteBuffer.wrap("LZ4Block".getBytes(US_ASCII)).order(ByteOrder.LITTLE_ENDIAN).getLong();

  private static final int SEED = 0x9747b28c;
  private static final XXHash32 HASH = XXHashFactory.fastestInstance().hash32();

  private Lz4Frames() {}

  /** The format keeps 28 bits of the hash of the original bytes. */
  static int hash(byte[] bytes, int offset, int length) {
    return HASH.hash(bytes, offset, length, SEED) & 0xFFFFFFF;
  }
}
