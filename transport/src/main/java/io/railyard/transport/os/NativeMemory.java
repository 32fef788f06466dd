package io.railyard.transport.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.kenai.jffi.MemoryIO;
import java.nio.ByteBuffer;

/** Converts between addresses and buffers. Usable once a {@link NativeLibrary} has opened. */
public final class NativeMemory {
  private NativeMemory() {}

  /** The address of a direct buffer's index 0. */
  public static long addressOf(ByteBuffer direct) {
    return MemoryIO.getInstance().getDirectBufferAddress(direct);
  }

  /** A view that owns nothing: touching it once the memory is gone ends the JVM. */
  public static ByteBuffer view(long address, int length) {
    return MemoryIO.getInstance().newDirectByteBuffer(address, length);
  }

  public static String string(long address) {
    return new String(MemoryIO.getInstance().getZeroTerminatedByteArray(address), UTF_8);
  }
}
