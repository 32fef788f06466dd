package io.railyard.transport.os;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.LastError;
import com.kenai.jffi.Type;
import java.util.Collections;

/**
 * A C function of up to six integer or pointer arguments. Cast the result to {@code int} where C
 * returns one.
 *
 * <p>This uses jffi, the layer under jnr-ffi, because jnr-ffi 2.3 passes garbage as the sixth
 * argument on x86-64 and cannot call a bare function pointer.
 */
public record NativeFunction(long address) {
  private static final Invoker INVOKER = Invoker.getInstance();

  // The 64-bit Linux calling conventions pass all six in registers, so a callee that takes fewer
  // never sees the rest.
  private static final CallContext SIX_WORDS =
      CallContext.getCallContext(
          Type.SINT64,
          Collections.nCopies(6, Type.SINT64).toArray(Type[]::new),
          CallingConvention.DEFAULT,
          true);

  /** The errno that this thread's last call left. */
  public static int errno() {
    return LastError.getInstance().get();
  }

  public long call(long a) {
    return call(a, 0, 0, 0, 0, 0);
  }

  public long call(long a, long b) {
    return call(a, b, 0, 0, 0, 0);
  }

  public long call(long a, long b, long c) {
    return call(a, b, c, 0, 0, 0);
  }

  public long call(long a, long b, long c, long d) {
    return call(a, b, c, d, 0, 0);
  }

  public long call(long a, long b, long c, long d, long e, long f) {
    return INVOKER.invokeN6(SIX_WORDS, address, a, b, c, d, e, f);
  }
}
