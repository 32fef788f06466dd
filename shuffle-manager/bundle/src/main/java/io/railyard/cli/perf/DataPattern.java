package io.railyard.cli.perf;

import java.nio.ByteBuffer;
import java.util.SplittableRandom;

/** The made-up bytes that a {@link PerfServer} serves. Both sides can work them out. */
final class DataPattern {
  /** Varied bytes start at a position below this. */
  static final int POSITIONS = 4 << 20;

  /** The longest read of varied bytes. It spans several of the transport's staging chunks. */
  static final int MAX_VARIED = 12 << 20;

  /** Steady bytes repeat after this many, and every arena's slabs are a multiple of it. */
  private static final int PERIOD = 512 << 10;

  /** Made when first used. */
  private static final class Varied {
    static final byte[] BYTES = random(POSITIONS + MAX_VARIED);
  }

  private DataPattern() {}

  /** The same for every read, so that serving them costs nothing. */
  static ByteBuffer repeating(int length) {
    byte[] period = random(PERIOD);
    ByteBuffer content = ByteBuffer.allocate(length);
    while (content.hasRemaining()) {
      content.put(period, 0, Math.min(PERIOD, content.remaining()));
    }
    return content.flip();
  }

  /** A part of a sequence that never repeats, so that it differs by offset and by position. */
  static ByteBuffer varied(int position, int length) {
    return ByteBuffer.wrap(Varied.BYTES).slice(position, length).asReadOnlyBuffer();
  }

  private static byte[] random(int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(length).nextBytes(bytes);
    return bytes;
  }
}
