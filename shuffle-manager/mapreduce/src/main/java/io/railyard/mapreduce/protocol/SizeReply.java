package io.railyard.mapreduce.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.transport.util.PeerText;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * The answer to a {@link SizeRequest}, map by map.
 *
 * <pre>
 * (stored:8  raw:8)...  problem (UTF-8, to the end)
 * </pre>
 *
 * @param problem why the first lost output cannot be served, or empty if none is lost
 */
public record SizeReply(List<Size> sizes, String problem) {
  private static final int SIZE_BYTES = 2 * Long.BYTES;

  /** A segment's length in its file, and once it is decompressed. */
  public record Size(long stored, long raw) {
    public static final Size LOST = new Size(-1, -1);

    /** Even a segment with no record has an end mark and a checksum. */
    public boolean isLost() {
      return stored <= 0 || raw < 0;
    }
  }

  public byte[] encode() {
    byte[] text = problem.getBytes(UTF_8);
    ByteBuffer out = ByteBuffer.allocate(SIZE_BYTES * sizes.size() + text.length);
    sizes.forEach(size -> out.putLong(size.stored()).putLong(size.raw()));
    return out.put(text).array();
  }

  public static SizeReply decode(ByteBuffer in, int count) throws IOException {
    if (in.remaining() < SIZE_BYTES * count) {
      throw new IOException(
          "malformed size reply: " + in.remaining() + " bytes for " + count + " maps");
    }
    return new SizeReply(
        Stream.generate(() -> new Size(in.getLong(), in.getLong())).limit(count).toList(),
        PeerText.decode(in));
  }
}
