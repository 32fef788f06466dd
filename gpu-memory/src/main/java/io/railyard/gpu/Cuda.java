package io.railyard.gpu;

import java.io.IOException;
import java.lang.reflect.Field;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import jcuda.CudaException;
import jcuda.NativePointerObject;
import jcuda.Pointer;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUipcMemHandle;
import jcuda.driver.CUresult;

/** Turns JCuda's objects into plain values, and its results into exceptions. */
final class Cuda {
  private Cuda() {}

  /** A job may have told JCuda, for the whole process, to throw in place of returning a result. */
  static int result(IntSupplier call) {
    try {
      return call.getAsInt();
    } catch (CudaException e) {
      return IntStream.rangeClosed(1, CUresult.CUDA_ERROR_UNKNOWN)
          .filter(code -> CUresult.stringFor(code).equals(e.getMessage()))
          .findFirst()
          .orElse(CUresult.CUDA_ERROR_UNKNOWN);
    }
  }

  static void check(String name, IntSupplier call) throws IOException {
    int result = result(call);
    if (result != CUresult.CUDA_SUCCESS) {
      throw new IOException(name + " failed: " + CUresult.stringFor(result));
    }
  }

  static CUdeviceptr pointer(long address) {
    return new CUdeviceptr().withByteOffset(address);
  }

  /** Wraps a host address, for JCuda calls that refuse a null pointer with an offset. */
  static Pointer host(long address) {
    return new RawPointer(address);
  }

  static long address(Pointer pointer) {
    return new RawPointer(pointer).address();
  }

  /** What C calls a CUdevice. */
  static long handle(CUdevice device) {
    return new Handle(device).value();
  }

  /** The handle's own bytes, for reading or writing. */
  static byte[] bytes(CUipcMemHandle handle) throws IOException {
    try {
      Field reserved = CUipcMemHandle.class.getDeclaredField("reserved");
      reserved.setAccessible(true);
      return (byte[]) reserved.get(handle);
    } catch (ReflectiveOperationException e) {
      throw new IOException("this JCuda keeps its IPC handles elsewhere: " + e, e);
    }
  }

  private static final class Handle extends NativePointerObject {
    Handle(NativePointerObject other) {
      super(other);
    }

    long value() {
      return getNativePointer();
    }
  }

  /** JCuda shows a pointer's value only to a subclass. */
  private static final class RawPointer extends Pointer {
    RawPointer(Pointer other) {
      super(other);
    }

    RawPointer(long address) {
      super(address);
    }

    long address() {
      return getNativePointer() + getByteOffset();
    }
  }
}
