package io.railyard.transport.lane;

import io.railyard.transport.memory.Atomic;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The processor's atomics, on memory that may be shared between processes. */
public final class CpuAtomics {
  private static final VarHandle INT =
      MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());
  private static final VarHandle LONG =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private CpuAtomics() {}

  public static long get(ByteBuffer memory, long offset) {
    return (long) LONG.getVolatile(memory, Math.toIntExact(offset));
  }

  public static void set(ByteBuffer memory, long offset, long value) {
    LONG.setVolatile(memory, Math.toIntExact(offset), value);
  }

  /** Returns the word's earlier value. */
  public static long apply(ByteBuffer memory, long offset, int width, Atomic operation) {
    int at = Math.toIntExact(offset);
    while (true) {
      if (width == Integer.BYTES) {
        int old = (int) INT.getVolatile(memory, at);
        if (INT.compareAndSet(memory, at, old, operation.applyToInt(old))) {
          return old;
        }
      } else {
        long old = get(memory, at);
        if (LONG.compareAndSet(memory, at, old, operation.applyToLong(old))) {
          return old;
        }
      }
    }
  }
}
