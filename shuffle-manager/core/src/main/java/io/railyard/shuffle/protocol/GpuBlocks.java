package io.railyard.shuffle.protocol;

import io.railyard.transport.memory.Slice;
import java.util.List;

/**
 * The request for blocks that are a job's own GPU buffers.
 *
 * <pre>
 * request   shuffle:4 (map:8 partition:4)...
 * reply     for each of the first few blocks: n:4 n*(length:4); n is 0 for one to fetch as usual
 * payload   those buffers, each padded
 * </pre>
 */
public final class GpuBlocks {
  public static final int TYPE = 2;
  public static final int ENTRY = Long.BYTES + Integer.BYTES;
  public static final int MAX_BLOCKS = 2048;

  /**
   * Buffers are padded to a multiple of this, so that they arrive aligned as GPU kernels expect.
   */
  private static final int ALIGNMENT = 256;

  /** The caller closes the slices. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
  public record Reply(byte[] header, List<Slice> slices) {}

  private GpuBlocks() {}

  public static long padded(long length) {
    return Math.max(ALIGNMENT, (length + ALIGNMENT - 1) & -ALIGNMENT);
  }
}
