package io.railyard.transport.os;

/**
 * A C function {@code int f(void *, struct { char bytes[N]; }, int)}, which takes its struct by
 * value. Integer arguments cannot imitate that portably: x86-64 copies a large struct onto the
 * stack, and AArch64 passes a pointer to a copy. libffi handles both conventions.
 */
public final class StructCall {
  private final NativeFunction function;
  private final int structSize;

  public StructCall(NativeFunction function, int structSize) {
    this.function = function;
    this.structSize = structSize;
  }

  public int call(long pointer, byte[] struct, int last) {
    if (struct.length != structSize) {
      throw new IllegalArgumentException(struct.length + " bytes for a struct of " + structSize);
    }
    return NativeCalls.JFFI.callWithStruct(function.address(), pointer, struct, last);
  }
}
