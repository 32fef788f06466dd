package io.railyard.transport.os;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.HeapInvocationBuffer;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.LastError;
import com.kenai.jffi.Library;
import com.kenai.jffi.MemoryIO;
import com.kenai.jffi.Struct;
import com.kenai.jffi.Type;
import io.railyard.Internal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;

/**
 * Native calls through jffi, the layer under jnr-ffi. jnr-ffi 2.3 itself passes garbage as the
 * sixth argument on x86-64, and cannot call a bare function pointer. The native part loads at the
 * first call.
 */
@Internal
public final class Jffi implements NativeCalls {
  /**
   * Keeps libraries reachable. jffi unloads a library when it is garbage-collected, even if
   * function pointers into it are still in use.
   */
  private final Set<Library> loaded = ConcurrentHashMap.newKeySet();

  private final Map<Integer, CallContext> signaturesByStructSize = new ConcurrentHashMap<>();

  private static final class SixWords {
    static final Invoker INVOKER = Invoker.getInstance();

    // The 64-bit Linux calling conventions pass all six arguments in registers, so a function that
    // takes fewer simply ignores the extra ones.
    static final CallContext SIGNATURE =
        CallContext.getCallContext(
            Type.SINT64,
            Collections.nCopies(6, Type.SINT64).toArray(Type[]::new),
            CallingConvention.DEFAULT,
            true);
  }

  @Override
  public ToLongFunction<String> open(String name) throws IOException {
    Library library = Library.getCachedInstance(name, Library.LAZY | Library.LOCAL);
    if (library == null) {
      throw new IOException("cannot load " + name + ": " + Library.getLastError());
    }
    loaded.add(library);
    return library::getSymbolAddress;
  }

  @Override
  public long call(long function, long a, long b, long c, long d, long e, long f) {
    return SixWords.INVOKER.invokeN6(SixWords.SIGNATURE, function, a, b, c, d, e, f);
  }

  @Override
  public int callWithStruct(long function, long pointer, byte[] struct, int last) {
    CallContext signature = signaturesByStructSize.computeIfAbsent(struct.length, Jffi::withStruct);
    HeapInvocationBuffer arguments = new HeapInvocationBuffer(signature);
    arguments.putAddress(pointer);
    arguments.putStruct(struct, 0);
    arguments.putInt(last);
    return Invoker.getInstance().invokeInt(signature, function, arguments);
  }

  private static CallContext withStruct(int size) {
    Type struct = Struct.newStruct(Collections.nCopies(size, Type.UINT8).toArray(Type[]::new));
    return CallContext.getCallContext(
        Type.SINT32,
        new Type[] {Type.POINTER, struct, Type.SINT32},
        CallingConvention.DEFAULT,
        false);
  }

  @Override
  public int errno() {
    return LastError.getInstance().get();
  }

  @Override
  public long addressOf(ByteBuffer direct) {
    return MemoryIO.getInstance().getDirectBufferAddress(direct);
  }

  @Override
  public ByteBuffer view(long address, int length) {
    return MemoryIO.getInstance().newDirectByteBuffer(address, length);
  }

  @Override
  public byte[] zeroTerminated(long address) {
    return MemoryIO.getInstance().getZeroTerminatedByteArray(address);
  }
}
