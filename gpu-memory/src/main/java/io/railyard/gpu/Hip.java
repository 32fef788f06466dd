package io.railyard.gpu;

import static java.util.Objects.requireNonNull;

import io.railyard.gpu.HipAbi.Function;
import io.railyard.transport.os.NativeFunction;
import io.railyard.transport.os.NativeLibrary;
import io.railyard.transport.os.NativeMemory;
import io.railyard.transport.os.StructCall;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;

/** ROCm's HIP runtime, with every function bound before any is called. Thread-safe. */
final class Hip {
  private static final int MIN_MAJOR_VERSION = 6;
  private static final int MAX_MAJOR_VERSION = 7;

  /**
   * A buffer for a call's output parameters. A narrow value lands in the low bytes of a zeroed
   * word.
   */
  record Results(ByteBuffer bytes, long address) {
    static final int SIZE = 256;

    long word(int index) {
      return bytes.getLong(index * Long.BYTES);
    }

    long addressOfWord(int index) {
      return address + (long) index * Long.BYTES;
    }

    byte[] first(int count) {
      byte[] first = new byte[count];
      bytes.get(0, first);
      return first;
    }
  }

  private static final byte[] ZEROS = new byte[Results.SIZE];
  private static final ThreadLocal<Results> RESULTS =
      ThreadLocal.withInitial(
          () -> {
            ByteBuffer bytes =
                ByteBuffer.allocateDirect(Results.SIZE).order(ByteOrder.LITTLE_ENDIAN);
            return new Results(bytes, NativeMemory.addressOf(bytes));
          });

  private final String release;
  private final Map<Function, NativeFunction> functions = new EnumMap<>(Function.class);
  private final StructCall openHandle;

  Hip(NativeLibrary library) throws IOException {
    Results version = results();
    var unused = library.function(Function.RUNTIME_GET_VERSION.symbol).call(version.address());
    long major = version.word(0) / 10_000_000;
    release = "ROCm " + major + "." + version.word(0) / 100_000 % 100;
    // A major release may renumber constants, and device memory would be taken for the host's.
    if (major < MIN_MAJOR_VERSION || major > MAX_MAJOR_VERSION) {
      throw new IOException(
          "%s is not supported: Railyard needs ROCm %d or %d"
              .formatted(release, MIN_MAJOR_VERSION, MAX_MAJOR_VERSION));
    }
    for (Function function : Function.values()) {
      functions.put(function, library.function(function.symbol));
    }
    openHandle =
        new StructCall(
            requireNonNull(functions.get(Function.IPC_OPEN_HANDLE)), HipAbi.HANDLE_BYTES);
  }

  /** Returns this thread's buffer, zeroed. It is valid until the thread calls this method again. */
  static Results results() {
    Results results = RESULTS.get();
    results.bytes().put(0, ZEROS);
    return results;
  }

  /** Such as "ROCm 6.3". */
  String release() {
    return release;
  }

  private long invoke(Function function, long... arguments) {
    long[] all = Arrays.copyOf(arguments, 6);
    return requireNonNull(functions.get(function))
        .call(all[0], all[1], all[2], all[3], all[4], all[5]);
  }

  int result(Function function, long... arguments) {
    return clearLastError((int) invoke(function, arguments));
  }

  /**
   * Since ROCm 7 a thread keeps its last error. Clear ours, or the job would blame its own kernel.
   */
  private int clearLastError(int result) {
    if (result != HipAbi.SUCCESS) {
      var unused = invoke(Function.GET_LAST_ERROR);
    }
    return result;
  }

  void check(String what, int result) throws IOException {
    if (result != HipAbi.SUCCESS) {
      throw new IOException(
          what + " failed: " + NativeMemory.string(invoke(Function.GET_ERROR_NAME, result)));
    }
  }

  void call(Function function, long... arguments) throws IOException {
    check(function.symbol, result(function, arguments));
  }

  /** Calls a function whose first parameter is an output pointer, followed by {@code rest}. */
  Results get(Function function, long... rest) throws IOException {
    Results results = results();
    long[] arguments = new long[1 + rest.length];
    arguments[0] = results.address();
    System.arraycopy(rest, 0, arguments, 1, rest.length);
    call(function, arguments);
    return results;
  }

  long open(byte[] handle) throws IOException {
    if (handle.length != HipAbi.HANDLE_BYTES) {
      throw new IOException("a HIP IPC handle of " + handle.length + " bytes");
    }
    Results pointer = results();
    check(
        Function.IPC_OPEN_HANDLE.symbol,
        clearLastError(openHandle.call(pointer.address(), handle, HipAbi.LAZY_PEER_ACCESS)));
    return pointer.word(0);
  }
}
