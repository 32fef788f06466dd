package io.railyard.gpu;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The parts of {@code hip_runtime_api.h} that we use, in ROCm 6 and 7. A test checks each against
 * the header.
 */
final class HipAbi {
  /** C expressions, and the value that each must have. */
  static final Map<String, Integer> ASSUMED = new LinkedHashMap<>();

  static final int SUCCESS = assume("hipSuccess", 0);
  static final int INVALID_VALUE = assume("hipErrorInvalidValue", 1);
  static final int MEMCPY_DEFAULT = assume("hipMemcpyDefault", 4);
  static final int NON_BLOCKING = assume("hipStreamNonBlocking", 1);
  static final int PORTABLE = assume("hipHostRegisterPortable", 1);
  static final int ATTACH_GLOBAL = assume("hipMemAttachGlobal", 1);
  static final int LAZY_PEER_ACCESS = assume("hipIpcMemLazyEnablePeerAccess", 1);
  static final int MEMORY_TYPE = assume("HIP_POINTER_ATTRIBUTE_MEMORY_TYPE", 2);
  static final int BUFFER_ID = assume("HIP_POINTER_ATTRIBUTE_BUFFER_ID", 7);
  static final int DEVICE_ORDINAL = assume("HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL", 9);
  static final int IS_MANAGED = assume("HIP_POINTER_ATTRIBUTE_IS_MANAGED", 8);

  /** In ROCm 5 it is 1, which later means the host. */
  static final int DEVICE_MEMORY = assume("hipMemoryTypeDevice", 2);

  static final int HANDLE_BYTES = assume("sizeof(hipIpcMemHandle_t)", 64);
  static final int UUID_BYTES = assume("sizeof(hipUUID)", 16);

  /** Every function that is bound, with its parameters. */
  enum Function {
    RUNTIME_GET_VERSION("hipRuntimeGetVersion", "int *"),
    INIT("hipInit", "unsigned"),
    GET_ERROR_NAME("hipGetErrorName", "hipError_t"),
    GET_LAST_ERROR("hipGetLastError", "void"),
    GET_DEVICE_COUNT("hipGetDeviceCount", "int *"),
    DEVICE_GET_NAME("hipDeviceGetName", "char *, int, int"),
    DEVICE_GET_UUID("hipDeviceGetUuid", "hipUUID *, int"),
    GET_DEVICE("hipGetDevice", "int *"),
    SET_DEVICE("hipSetDevice", "int"),
    DEVICE_SYNCHRONIZE("hipDeviceSynchronize", "void"),
    MEM_GET_INFO("hipMemGetInfo", "size_t *, size_t *"),
    MALLOC("hipMalloc", "void **, size_t"),
    MALLOC_MANAGED("hipMallocManaged", "void **, size_t, unsigned"),
    FREE("hipFree", "void *"),
    POINTER_GET_ATTRIBUTE("hipPointerGetAttribute", "void *, hipPointer_attribute, void *"),
    MEM_GET_ADDRESS_RANGE("hipMemGetAddressRange", "void **, size_t *, void *"),
    HOST_REGISTER("hipHostRegister", "void *, size_t, unsigned"),
    HOST_UNREGISTER("hipHostUnregister", "void *"),
    STREAM_CREATE("hipStreamCreateWithFlags", "hipStream_t *, unsigned"),
    STREAM_SYNCHRONIZE("hipStreamSynchronize", "hipStream_t"),
    MEMCPY_ASYNC("hipMemcpyAsync", "void *, const void *, size_t, hipMemcpyKind, hipStream_t"),
    IPC_GET_HANDLE("hipIpcGetMemHandle", "hipIpcMemHandle_t *, void *"),
    IPC_OPEN_HANDLE("hipIpcOpenMemHandle", "void **, hipIpcMemHandle_t, unsigned"),
    IPC_CLOSE_HANDLE("hipIpcCloseMemHandle", "void *");

    final String symbol;
    final String parameters;

    Function(String symbol, String parameters) {
      this.symbol = symbol;
      this.parameters = parameters;
    }
  }

  private HipAbi() {}

  private static int assume(String expression, int value) {
    ASSUMED.put(expression, value);
    return value;
  }
}
