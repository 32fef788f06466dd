package io.railyard.gpu;

import static jcuda.driver.JCudaDriver.CU_MEMHOSTREGISTER_PORTABLE;
import static jcuda.driver.JCudaDriver.cuCtxGetCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPopCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPushCurrent;
import static jcuda.driver.JCudaDriver.cuDeviceGetAttribute;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRetain;
import static jcuda.driver.JCudaDriver.cuInit;
import static jcuda.driver.JCudaDriver.cuIpcCloseMemHandle;
import static jcuda.driver.JCudaDriver.cuIpcGetMemHandle;
import static jcuda.driver.JCudaDriver.cuIpcOpenMemHandle;
import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemAllocManaged;
import static jcuda.driver.JCudaDriver.cuMemFree;
import static jcuda.driver.JCudaDriver.cuMemGetAddressRange;
import static jcuda.driver.JCudaDriver.cuMemGetInfo;
import static jcuda.driver.JCudaDriver.cuMemHostRegister;
import static jcuda.driver.JCudaDriver.cuMemHostUnregister;
import static jcuda.driver.JCudaDriver.cuMemcpyAsync;
import static jcuda.driver.JCudaDriver.cuPointerGetAttribute;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;

import io.railyard.transport.memory.GpuDriver;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.os.NativeLibrary;
import io.railyard.transport.util.SharedCache;
import java.io.IOException;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdevice_attribute;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUipcMemHandle;
import jcuda.driver.CUipcMem_flags;
import jcuda.driver.CUmemAttach_flags;
import jcuda.driver.CUmemorytype;
import jcuda.driver.CUpointer_attribute;
import jcuda.driver.CUresult;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;
import org.jspecify.annotations.Nullable;

/** One NVIDIA device's primary context, which the CUDA runtime and most libraries use too. */
final class CudaDriver extends VendorDriver<CUstream> {
  private static final int CACHED_ALLOCATIONS = 1024;

  /**
   * The newest function that we call through JCuda. It is looked up first, because JCuda crashes
   * the JVM on a missing function.
   */
  private static final String NEWEST_SYMBOL = "cuIpcOpenMemHandle_v2";

  private static final CUcontext NO_CONTEXT = new CUcontext();

  private final int number;
  private final String name;
  private final boolean mig;
  private final boolean concurrentManagedAccess;
  private final CUcontext context = new CUcontext();

  /** Keyed by buffer id and not by address, because the driver reuses addresses. */
  private final SharedCache<Long, Allocation> allocations =
      new SharedCache<>(CACHED_ALLOCATIONS, allocation -> {});

  private CudaDriver(int number) throws IOException {
    this.number = number;
    CUdevice device = CudaDevices.device(number);
    name = "GPU %d (%s)".formatted(number, CudaDevices.model(device));
    mig = CudaDevices.isMig(device);
    int[] concurrent = new int[1];
    Cuda.check(
        "cuDeviceGetAttribute",
        () ->
            cuDeviceGetAttribute(
                concurrent,
                CUdevice_attribute.CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                device));
    concurrentManagedAccess = concurrent[0] != 0;
    Cuda.check("cuDevicePrimaryCtxRetain", () -> cuDevicePrimaryCtxRetain(context, device));
  }

  static GpuDriver open(String wanted) throws IOException {
    Cuda.check("cuInit", () -> cuInit(0));
    NativeLibrary library = NativeLibrary.open("libcuda.so.1");
    var unused = library.function(NEWEST_SYMBOL);
    return new CudaDriver(CudaDevices.numberOf(wanted, library));
  }

  @Override
  <T> T callOnDevice(Call<T> call) throws IOException {
    return callInContext(context, call);
  }

  private static <T> T callInContext(CUcontext which, Call<T> call) throws IOException {
    Cuda.check("cuCtxPushCurrent", () -> cuCtxPushCurrent(which));
    try {
      return call.run();
    } finally {
      var unused = Cuda.result(() -> cuCtxPopCurrent(new CUcontext()));
    }
  }

  private void call(String function, IntSupplier call) throws IOException {
    runOnDevice(() -> Cuda.check(function, call));
  }

  private void release(String function, IntSupplier call) {
    release(() -> Cuda.check(function, call));
  }

  @Override
  public Vendor vendor() {
    return Vendor.NVIDIA;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public long freeBytes() throws IOException {
    long[] free = new long[1];
    call("cuMemGetInfo", () -> cuMemGetInfo(free, new long[1]));
    return free[0];
  }

  @Override
  public Allocation allocate(long length, boolean managed) throws IOException {
    CUdeviceptr pointer = new CUdeviceptr();
    call(
        "allocating " + length + " bytes on " + name,
        () ->
            managed
                ? cuMemAllocManaged(pointer, length, CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL)
                : cuMemAlloc(pointer, length));
    long address = Cuda.address(pointer);
    return new Allocation(
        callOnDevice(() -> attribute(address, CUpointer_attribute.CU_POINTER_ATTRIBUTE_BUFFER_ID)),
        address,
        length,
        typeOf(managed));
  }

  @Override
  public boolean canOversubscribe() {
    return concurrentManagedAccess;
  }

  @Override
  public void free(long address) {
    release("cuMemFree", () -> cuMemFree(Cuda.pointer(address)));
  }

  @Override
  public @Nullable Allocation find(long address) throws IOException {
    Allocation found =
        callOnDevice(
            () -> {
              long[] id = new long[1];
              // The driver refuses an address that it has never seen.
              if (Cuda.result(
                      () ->
                          cuPointerGetAttribute(
                              Pointer.to(id),
                              CUpointer_attribute.CU_POINTER_ATTRIBUTE_BUFFER_ID,
                              Cuda.pointer(address)))
                  == CUresult.CUDA_ERROR_INVALID_VALUE) {
                return new Allocation(0, address, 0, MemoryType.HOST);
              }
              try (SharedCache.Use<Allocation> use =
                  allocations.acquire(id[0], () -> describe(id[0], address))) {
                return use.value();
              }
            });
    return found.type().onGpu() ? found : null;
  }

  private static Allocation describe(long id, long address) throws IOException {
    boolean managed = attribute(address, CUpointer_attribute.CU_POINTER_ATTRIBUTE_IS_MANAGED) != 0;
    if (!managed
        && attribute(address, CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            != CUmemorytype.CU_MEMORYTYPE_DEVICE) {
      return new Allocation(id, address, 0, MemoryType.HOST);
    }
    CUdeviceptr base = new CUdeviceptr();
    long[] length = new long[1];
    Cuda.check(
        "cuMemGetAddressRange", () -> cuMemGetAddressRange(base, length, Cuda.pointer(address)));
    return new Allocation(id, Cuda.address(base), length[0], typeOf(managed));
  }

  /** Narrower attributes land in the low bytes, since JCuda runs only on little-endian hosts. */
  private static long attribute(long address, int which) throws IOException {
    long[] value = new long[1];
    Cuda.check(
        "cuPointerGetAttribute",
        () -> cuPointerGetAttribute(Pointer.to(value), which, Cuda.pointer(address)));
    return value[0];
  }

  @Override
  public void pin(long address, long length) throws IOException {
    call(
        "cuMemHostRegister",
        () -> cuMemHostRegister(Cuda.host(address), length, CU_MEMHOSTREGISTER_PORTABLE));
  }

  @Override
  public void unpin(long address) {
    release("cuMemHostUnregister", () -> cuMemHostUnregister(Cuda.host(address)));
  }

  @Override
  CUstream newStream() throws IOException {
    CUstream stream = new CUstream();
    Cuda.check(
        "cuStreamCreate", () -> cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING));
    return stream;
  }

  @Override
  void enqueue(Move move, CUstream stream) throws IOException {
    Cuda.check(
        "cuMemcpyAsync",
        () ->
            cuMemcpyAsync(
                Cuda.pointer(move.to()), Cuda.pointer(move.from()), move.length(), stream));
  }

  @Override
  void await(CUstream stream) throws IOException {
    Cuda.check("cuStreamSynchronize", () -> cuStreamSynchronize(stream));
  }

  @Override
  public void synchronize() throws IOException {
    CUcontext current = new CUcontext();
    Cuda.check("cuCtxGetCurrent", () -> cuCtxGetCurrent(current));
    synchronize(context);
    if (!current.equals(NO_CONTEXT) && !current.equals(context)) {
      synchronize(current);
    }
  }

  @Override
  public void synchronizeContextOf(long address) throws IOException {
    CUcontext owner = new CUcontext();
    call(
        "cuPointerGetAttribute",
        () ->
            cuPointerGetAttribute(
                Pointer.to(owner),
                CUpointer_attribute.CU_POINTER_ATTRIBUTE_CONTEXT,
                Cuda.pointer(address)));
    if (!owner.equals(NO_CONTEXT)) {
      synchronize(owner);
      return;
    }
    // Memory from cuMemMap or from a stream's pool belongs to a device, and to no context.
    long ordinal =
        callOnDevice(
            () -> attribute(address, CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
    if (ordinal != number) {
      throw new IOException(
          "the memory at 0x%x is on GPU %d and has no context to wait for; allocate it on %s, or with cuMemAlloc"
              .formatted(address, ordinal, name));
    }
    synchronize(context);
  }

  private static void synchronize(CUcontext which) throws IOException {
    var unused =
        callInContext(
            which,
            () -> {
              Cuda.check("cuCtxSynchronize", JCudaDriver::cuCtxSynchronize);
              return true;
            });
  }

  @Override
  public byte[] export(long address) throws IOException {
    CUipcMemHandle handle = new CUipcMemHandle();
    call("cuIpcGetMemHandle", () -> cuIpcGetMemHandle(handle, Cuda.pointer(address)));
    return Cuda.bytes(handle);
  }

  @Override
  public long attach(byte[] exported) throws IOException {
    CUipcMemHandle handle = new CUipcMemHandle();
    byte[] bytes = Cuda.bytes(handle);
    if (exported.length != bytes.length) {
      throw new IOException("a CUDA IPC handle of " + exported.length + " bytes");
    }
    System.arraycopy(exported, 0, bytes, 0, bytes.length);
    CUdeviceptr pointer = new CUdeviceptr();
    call(
        mig ? "cuIpcOpenMemHandle, which cannot cross MIG's GPU instances," : "cuIpcOpenMemHandle",
        () ->
            cuIpcOpenMemHandle(pointer, handle, CUipcMem_flags.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    return Cuda.address(pointer);
  }

  @Override
  public void detach(long address) {
    release("cuIpcCloseMemHandle", () -> cuIpcCloseMemHandle(Cuda.pointer(address)));
  }

  @Override
  public boolean hasDirectRdma() {
    return PeerMemory.HOST.forNvidia();
  }
}
