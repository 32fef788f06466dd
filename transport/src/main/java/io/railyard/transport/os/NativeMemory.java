package io.railyard.transport.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/** Converts between addresses and buffers. Usable once a {@link NativeLibrary} has opened. */
public final class NativeMemory {
  private NativeMemory() {}

  /** The address of a direct buffer's index 0. */
  public static long addressOf(ByteBuffer direct) {
    return NativeCalls.JFFI.addressOf(direct);
  }

  /**
   * Wraps native memory without owning it. Using the view after the memory is freed crashes the
   * JVM.
   */
  public static ByteBuffer view(long address, int length) {
    return NativeCalls.JFFI.view(address, length);
  }

  public static String string(long address) {
    return new String(NativeCalls.JFFI.zeroTerminated(address), UTF_8);
  }
}
