package io.railyard.transport.os;

import io.railyard.Internal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.ToLongFunction;

/** The jffi operations that this package uses. {@link IsolatedLoader} loads the implementation. */
@Internal
public interface NativeCalls {
  NativeCalls JFFI = IsolatedLoader.create(NativeCalls.class, "io.railyard.transport.os.Jffi");

  /**
   * Opens a library for the life of the process. The returned function gives the address of a
   * symbol, or 0 if it is missing.
   */
  ToLongFunction<String> open(String library) throws IOException;

  long call(long function, long a, long b, long c, long d, long e, long f);

  /** Calls {@code int f(void *, struct { char bytes[N]; }, int)}. */
  int callWithStruct(long function, long pointer, byte[] struct, int last);

  int errno();

  long addressOf(ByteBuffer direct);

  ByteBuffer view(long address, int length);

  byte[] zeroTerminated(long address);
}
